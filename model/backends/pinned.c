/* pinned.c: the model of `pinned`, which leaves each block where it was placed. */
#include "model/replay/mapped_replay.h"
#include "model/search/bound.h"
#include "model/search/strategies.h"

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
    .replay = umt_mapped_replay,
    .search = search,
    .lower_bound = lower_bound,
};
