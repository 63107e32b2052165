/* size_profile.h: work out a plan's figures from a run's allocations and frees, in order.
 *
 * A rule that someone typed has no figures, and without them `device` sets nothing aside. */
#pragma once

#include "plans/plan.h"

struct umt_size_profile;

/* Clears the plan's device_bytes, live_bytes and first_bytes, which hold what has been counted
 * once the profile is destroyed. The plan must outlive the profile. */
struct umt_size_profile *umt_size_profile_create(struct umt_plan *plan);
void umt_size_profile_destroy(struct umt_size_profile *profile);

void umt_size_profile_allocate(struct umt_size_profile *profile, const struct umt_subject *subject);
void umt_size_profile_free(struct umt_size_profile *profile, const struct umt_subject *subject);

/* Some `device` rule lacks its figure. */
bool umt_plan_needs_size_profile(const struct umt_plan *plan);
