/* cost_accumulator.h: what a replay writes its costs into, operation by operation. */
#pragma once

#include "model/prediction.h"
#include "model/trace/operations.h"

struct umt_remote_use {
    const struct umt_block_use *use;
    double share;
};

struct umt_cost_accumulator {
    struct umt_prediction *prediction;
    const struct umt_trace_op *op;
    double weight; /* of what is charged now: 0 outside the phase */
    double traffic_scale;
    struct umt_cost op_cost; /* its seconds are stalls, which nothing overlaps */
    UMT_VEC(struct umt_remote_use) remote;
    double timeline_spacing;
};

/* Whether the replay may pass over the operation, as the run has taken long enough. */
static inline bool umt_costs_skips(const struct umt_cost_accumulator *costs,
                                   const struct umt_trace_op *op)
{
    double enough = costs->prediction->scenario.enough_seconds;
    return enough && costs->prediction->total.seconds > enough && op->kind >= UMT_OP_HINT;
}

void umt_costs_begin(struct umt_cost_accumulator *costs, const struct umt_trace_op *op);
void umt_costs_charge(struct umt_cost_accumulator *costs, uint32_t allocation,
                      const struct umt_cost *cost);
/* Time for which the GPU idles, through no one object's fault. */
void umt_costs_stall(struct umt_cost_accumulator *costs, double seconds);
/* Puts a block's migration on the scenario's maps. It comes before its charge. */
void umt_costs_mark(struct umt_cost_accumulator *costs, uint32_t allocation, uint32_t block,
                    const struct umt_cost *cost);
/* That share of the use went over PCIe. */
void umt_costs_remote(struct umt_cost_accumulator *costs, const struct umt_block_use *use,
                      double share);
/* How long the operation itself runs, with its remote uses so far, even outside the phase. */
double umt_costs_work_seconds(const struct umt_cost_accumulator *costs);
void umt_costs_end(struct umt_cost_accumulator *costs);
/* Sums the groups, and ends the timeline. */
void umt_costs_close(struct umt_cost_accumulator *costs);
