/* audit.h: hold a plan against the objects that a run really had. */
#pragma once

#include "plans/plan.h"
#include "recording/summary.h"

/* Whether umtune decides where the object lies, and it is large enough for that to matter. */
bool umt_object_is_large(const struct umt_summary *summary, const struct umt_object_total *object);
bool umt_object_has_rule(const struct umt_summary *summary, const struct umt_object_total *object,
                         const struct umt_plan *plan);
bool umt_rule_is_used(const struct umt_summary *summary, const struct umt_rule *rule);

/* Each warns of what it finds, and returns how many it found. */
size_t umt_warn_of_unused_rules(const struct umt_summary *summary, const struct umt_rule *rules,
                                size_t count);
size_t umt_warn_of_unruled_objects(const struct umt_summary *summary, const struct umt_plan *plan);

/* Gives the plan the figures of plans/census.h, as the most that any one process needs. */
bool umt_plan_take_census(struct umt_plan *plan, const char *const *paths, size_t count,
                          struct umt_error *err);
