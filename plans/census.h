/* census.h: work out a plan's figures from a run's allocations and frees, in order.
 *
 * A rule that someone typed has no figures, and without them `device` sets nothing aside. */
#pragma once

#include "plans/plan.h"

struct umt_census;

/* Clears the plan's device_bytes, live_bytes and first_bytes, and keeps them up to date with
 * what has been counted. The plan must outlive the census. */
struct umt_census *umt_census_create(struct umt_plan *plan);
void umt_census_destroy(struct umt_census *census);

void umt_census_allocate(struct umt_census *census, const struct umt_subject *subject);
void umt_census_free(struct umt_census *census, const struct umt_subject *subject);

/* Some `device` rule lacks its figure. */
bool umt_plan_needs_census(const struct umt_plan *plan);
