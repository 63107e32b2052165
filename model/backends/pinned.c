/* pinned.c: replay a trace with each block fixed on the device or on the host. */
#include "model/replay/cost_accumulator.h"
#include "model/replay/placements.h"
#include "model/search/bound.h"
#include "model/search/strategies.h"

static void charge_copy(struct umt_cost_accumulator *costs, const struct umt_block_use *use)
{
    struct umt_cost cost = {0};
    *(use->visit.written ? &cost.h2d_bytes : &cost.d2h_bytes) = use->bytes;
    umt_costs_charge(costs, use->visit.allocation, &cost);
}

static void replay_trace(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                         uint64_t budget)
{
    const struct umt_trace *trace = costs->prediction->scenario.trace;
    enum umt_backend backend = costs->prediction->scenario.backend;
    struct umt_placements placements;
    umt_placements_open(&placements, trace, plan, backend, budget);
    umt_vec_each (op, &trace->ops) {
        umt_placements_follow(&placements, op);
        if (!op->counted || !umt_is_gpu_work(trace, op, backend))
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

static void search(struct umt_candidates *candidates)
{
    candidates->most_tried = umt_fixed_plan_count(candidates->scenario->trace) + 2;
    umt_try_hottest_ranges(candidates);
    umt_try_without_small(candidates);
    umt_try_other_guesses(candidates);
    umt_candidates_try_simple(candidates, "first come, first served", &(struct umt_plan){0});
    umt_try_group_sets(candidates);
    /* This one always fits, so the search ends with a plan. */
    struct umt_plan plan = {0};
    umt_plan_add_policy(&plan, "*=host", NULL);
    umt_candidates_try_simple(candidates, "everything on the host", &plan);
}

static double lower_bound(const struct umt_scenario *scenario)
{
    return umt_lower_bound(scenario, (struct umt_move_costs){.moves = false});
}

const struct umt_backend_model umt_pinned_model = {
    .replay = replay_trace,
    .search = search,
    .lower_bound = lower_bound,
};
