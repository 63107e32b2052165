/* backend_model.h: what the model needs of a back end. Each has one file in backends/, which
 * defines one of these, and a row in backends/table.c. */
#pragma once

#include "model/prediction.h"

struct umt_cost_accumulator;
struct umt_candidates;

struct umt_backend_model {
    /* Charges each operation of the trace. The budget is that of one process. */
    void (*replay)(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                   uint64_t budget_bytes);
    /* Tries plans, of which at least one must fit. */
    void (*search)(struct umt_candidates *candidates);
    /* Elapsed seconds that no plan can beat. */
    double (*lower_bound)(const struct umt_scenario *scenario);
    /* Optional: adds to a plan, beside its rules, what this back end must know of the program. */
    void (*complete)(struct umt_plan *plan, const struct umt_scenario *scenario);
};
