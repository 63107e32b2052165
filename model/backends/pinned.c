/* pinned.c: replay a trace with each block fixed on the device or on the host. */
#include "model/replay/cost_accumulator.h"
#include "model/replay/placements.h"

static void charge_copy(struct umt_cost_accumulator *costs, const struct umt_use *use)
{
    struct umt_cost cost = {0};
    *(use->visit.written ? &cost.h2d_bytes : &cost.d2h_bytes) = use->bytes;
    umt_costs_charge(costs, use->visit.allocation, &cost);
}

void umt_replay_pinned(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                       uint64_t budget)
{
    const struct umt_trace *trace = costs->prediction->scenario.trace;
    struct umt_placements placements;
    umt_placements_open(&placements, trace, plan, UMT_BACKEND_PINNED, budget);
    umt_vec_each (op, &trace->ops) {
        umt_placements_follow(&placements, op);
        if (!op->counted || !umt_is_gpu_work(trace, op, UMT_BACKEND_PINNED))
            continue;
        umt_costs_begin(costs, op);
        umt_each_use (use, trace, op) {
            bool on_device =
                umt_placements_on_device(&placements, use->visit.allocation, use->visit.block);
            if (on_device && umt_on_cpu(op))
                charge_copy(costs, use);
            else if (!on_device && !umt_on_cpu(op))
                umt_costs_remote(costs, use, 1);
        }
        umt_costs_end(costs);
    }
    costs->prediction->device_peak_bytes = placements.peak_bytes;
    umt_placements_close(&placements);
}
