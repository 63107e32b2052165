/* moving.c: replay a trace with chunks that the policy moves at quiet points, between launches. */
#include <math.h>

#include "model/replay/mapped.h"
#include "model/search/bound.h"
#include "model/search/reuse_lines.h"
#include "model/search/strategies.h"

/* Predictions of moves are less sure than those of fixed places, so moves must gain this much. */
#define LEAST_GAIN_OF_MOVES 0.1
#define REPLAY_EFFORT 4 /* the policy's forecasts take most of it */

/* ---- Prices ---- */

static struct umt_replayed_chunk *chunk_of(struct umt_mapped_memory *memory,
                                           const struct umt_action *move)
{
    return &memory->regions.items[move->region].chunks.items[move->chunk];
}

/* Copies run both ways at once. Each chunk is remapped, and also hashed on the
 * device, to tell whether it is clean. */
static double batch_seconds(struct umt_mapped_memory *memory)
{
    const struct umt_machine *machine = memory->feed.scenario->machine;
    double in = 0, out = 0, bytes = 0, moves = 0;
    umt_vec_each (move, &memory->feed.actions) {
        if (move->type != UMT_DO_MOVE)
            continue;
        moves++;
        bytes += (double)move->bytes;
        if (move->on_device)
            in += (double)move->bytes / machine->to_device_bytes;
        else if (!chunk_of(memory, move)->is_clean)
            out += (double)move->bytes / machine->to_host_bytes;
    }
    double copying = fabs(in - out) + fmin(in, out) / fmin(machine->duplex_share, 1);
    return copying + moves / machine->remaps + bytes / machine->device_bytes;
}

static void charge_move(struct umt_mapped_memory *memory, const struct umt_action *move,
                        double seconds)
{
    struct umt_replayed_chunk *chunk = chunk_of(memory, move);
    double bytes = (double)move->bytes;
    struct umt_cost cost = {.seconds = seconds};
    if (move->on_device) {
        cost.h2d_bytes = bytes;
        cost.refetched_bytes = chunk->was_evicted ? bytes : 0;
    } else {
        cost.d2h_bytes = chunk->is_clean ? 0 : bytes;
        cost.evictions = bytes / UMT_BLOCK_BYTES;
    }
    chunk->on_device = chunk->is_clean = move->on_device;
    chunk->was_evicted = !move->on_device;
    uint32_t allocation = memory->regions.items[move->region].allocation;
    for (uint64_t at = 0; memory->feed.scenario->maps && at < move->bytes; at += UMT_BLOCK_BYTES)
        umt_costs_mark(memory->costs, allocation, (move->offset + at) / UMT_BLOCK_BYTES, &cost);
    umt_costs_charge(memory->costs, allocation, &cost);
}

/* Gives the policy an event at a quiet point. The chunks that move share its time by their size. */
static void move_at_quiet_point(struct umt_mapped_memory *memory, struct umt_policy_event event)
{
    umt_feed_event(&memory->feed, event);
    double seconds = batch_seconds(memory), bytes = 0;
    umt_vec_each (move, &memory->feed.actions)
        bytes += move->type == UMT_DO_MOVE ? (double)move->bytes : 0;
    umt_costs_stall(memory->costs, 1 / memory->feed.scenario->machine->quiet_points);
    umt_vec_each (move, &memory->feed.actions)
        if (move->type == UMT_DO_MOVE)
            charge_move(memory, move, seconds * (double)move->bytes / bytes);
    uint64_t *peak = &memory->costs->prediction->device_peak_bytes;
    *peak = UMT_MAX(*peak, umt_policy_device_bytes(memory->feed.policy));
}

/* ---- Replay ---- */

static const struct umt_action *last_action(const umt_actions *actions, enum umt_action_type type)
{
    for (size_t i = actions->count; i-- > 0;)
        if (actions->items[i].type == type)
            return &actions->items[i];
    return NULL;
}

static void make_room(struct umt_mapped_memory *memory, const struct umt_trace_op *op,
                      uint64_t budget_bytes)
{
    const struct umt_trace_allocation *allocation =
        &memory->feed.scenario->trace->allocations.items[op->subject];
    uint64_t bytes = umt_taken_bytes(allocation);
    if (umt_is_fixed(allocation) &&
        umt_policy_device_bytes(memory->feed.policy) + bytes > budget_bytes)
        move_at_quiet_point(memory, (struct umt_policy_event){UMT_ON_ROOM, .bytes = bytes});
}

/* The policy learns from predicted times as it would from measured ones, each before the next
 * launch. `timing` adds up the nodes of a graph. */
static void take_time(struct umt_mapped_memory *memory, struct umt_policy_event *timing)
{
    const struct umt_action *measure = last_action(&memory->feed.actions, UMT_DO_MEASURE);
    if (measure)
        timing->measurement = measure->measurement;
    if (!timing->measurement)
        return;
    timing->seconds += umt_costs_work_seconds(memory->costs);
    if (umt_graph_goes_on(memory->feed.scenario->trace, memory->costs->op))
        return;
    umt_feed_event(&memory->feed, *timing);
    *timing = (struct umt_policy_event){.type = UMT_ON_TIME};
}

static void replay_trace(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                         uint64_t budget_bytes)
{
    struct umt_mapped_memory memory;
    struct umt_policy_event timing = {.type = UMT_ON_TIME};
    umt_mapped_open(&memory, costs, plan, budget_bytes);
    umt_vec_each (op, &costs->prediction->scenario.trace->ops) {
        umt_costs_begin(costs, op);
        if (op->kind == UMT_OP_ALLOC)
            make_room(&memory, op, budget_bytes);
        umt_mapped_feed(&memory, op);
        if (last_action(&memory.feed.actions, UMT_DO_WAIT))
            move_at_quiet_point(&memory, (struct umt_policy_event){.type = UMT_ON_QUIET});
        umt_mapped_use(&memory);
        take_time(&memory, &timing);
        umt_costs_end(costs);
        umt_mapped_mark_places(&memory);
    }
    umt_mapped_close(&memory);
}

/* ---- Plans ---- */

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
    .replay = replay_trace,
    .search = search,
    .lower_bound = lower_bound,
};
