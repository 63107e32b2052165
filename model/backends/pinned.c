/* pinned.c: replay a trace with each block fixed on the device or on the host. */
#include "model/replay/mapped.h"
#include "model/search/bound.h"
#include "model/search/strategies.h"

static void replay_trace(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                         uint64_t budget_bytes)
{
    struct umt_mapped_memory memory;
    umt_mapped_open(&memory, costs, plan, budget_bytes);
    umt_vec_each (op, &costs->prediction->scenario.trace->ops) {
        umt_mapped_feed(&memory, op);
        if (!op->counted || op->kind < UMT_OP_LAUNCH)
            continue;
        umt_costs_begin(costs, op);
        umt_mapped_use(&memory);
        umt_costs_end(costs);
    }
    umt_mapped_close(&memory);
}

static void search(struct umt_candidates *candidates)
{
    const struct umt_scenario *scenario = candidates->scenario;
    umt_allow_plans(candidates, umt_packing_count() + 1,
                    umt_packing_count() + umt_group_set_count(scenario->trace) + 2, 1);
    umt_try_packings(candidates);
    umt_candidates_try_simple(candidates, umt_backend_traits(scenario->backend)->without_plan,
                              &(struct umt_plan){0});
    umt_try_group_sets(candidates);
    umt_try_all_on_host(candidates);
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
