/* moving.c: the model of `moving`, whose policy moves chunks between launches. */
#include "model/replay/mapped_replay.h"
#include "model/search/bound.h"
#include "model/search/reuse_lines.h"
#include "model/search/strategies.h"

/* Predictions of moves are less sure than those of fixed places, so moves must gain this much. */
#define LEAST_GAIN_OF_MOVES 0.1
#define REPLAY_EFFORT 4 /* the policy's forecasts take most of it */

/* The shares of the budget that `device` rules fix. The rest only starts where it is packed. */
static const struct start {
    double fixed_share;
    const char *label;
} starts[] = {
    {0, "hottest ranges to start with"},
    {1.0 / 8, "hottest ranges to start with, an eighth fixed"},
    {1.0 / 2, "hottest ranges to start with, a half fixed"},
    {7.0 / 8, "hottest ranges to start with, most fixed"},
};

static void search(struct umt_candidates *candidates)
{
    const struct umt_scenario *scenario = candidates->scenario;
    uint64_t moving_count = UMT_COUNT(starts) + 3;
    umt_allow_plans(candidates, 1, umt_packing_count(), 1);
    umt_try_packings(candidates);
    umt_allow_plans(candidates, candidates->tried + 3, candidates->tried + moving_count + 1,
                    REPLAY_EFFORT);
    /* A fixed packing that loses to no plan gets no such favour. */
    if (candidates->choices.count &&
        candidates->choices.items[0].ranked_seconds <= candidates->baseline->elapsed_seconds)
        candidates->handicap = 1 / (1 - LEAST_GAIN_OF_MOVES);
    struct umt_plan reuse = {0};
    umt_reuse_lines_add(&reuse, scenario);
    candidates->shared_lines = &reuse;
    umt_try_start(candidates, starts[0].label, starts[0].fixed_share);
    umt_candidates_try(candidates, "recorded reuse", &(struct umt_plan){0});
    candidates->shared_lines = NULL;
    umt_candidates_try_simple(candidates, umt_backend_traits(scenario->backend)->without_plan,
                              &(struct umt_plan){0});
    umt_try_start(candidates, "hottest ranges to start with, and learning", 0);
    candidates->shared_lines = &reuse;
    for (size_t i = 1; i < UMT_COUNT(starts); i++)
        umt_try_start(candidates, starts[i].label, starts[i].fixed_share);
    candidates->shared_lines = NULL;
    umt_plan_free(&reuse);
    umt_try_all_on_host(candidates);
}

static double lower_bound(const struct umt_scenario *scenario)
{
    return umt_lower_bound(scenario, (struct umt_move_costs){.moves = true});
}

const struct umt_backend_model umt_moving_model = {
    .replay = umt_mapped_replay,
    .search = search,
    .lower_bound = lower_bound,
};
