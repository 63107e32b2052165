/* plan_check.h: hold a plan against the objects that a run really had. */
#pragma once

#include "plans/plan.h"
#include "recording/summary.h"

bool umt_rule_is_used(const struct umt_summary *summary, const struct umt_rule *rule);

/* Each warns of what it finds, and returns how many it found. */
size_t umt_warn_of_unused_rules(const struct umt_summary *summary, const struct umt_rule *rules,
                                size_t count);
size_t umt_warn_of_unruled_objects(const struct umt_summary *summary, const struct umt_plan *plan);
