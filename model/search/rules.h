/* rules.h: write the search's choices as a plan's rules, each with its reason. */
#pragma once

#include "model/backend_model.h"
#include "model/search/knapsack.h"

/* Takes over `reason`, and quotes `name`. */
struct umt_rule *umt_rules_add(struct umt_plan *plan, enum umt_policy policy, const char *name,
                               char *reason);
/* `device` rules for the hottest slices that fit, and `host` rules for the rest. */
void umt_rules_add_packed(struct umt_plan *plan, const struct umt_trace *trace,
                          const struct umt_knapsack *knapsack, const struct umt_packing *packing);
/* Adds all that a plan holds beside its rules. */
void umt_rules_complete(struct umt_plan *plan, const struct umt_backend_model *model,
                        const struct umt_scenario *scenario, const struct umt_plan *given);
