#include "model/replay/mapped_replay.h"

#include <math.h>

#include "model/replay/mapped.h"

/* ---- Prices ---- */

static struct umt_replayed_chunk *chunk_of(struct umt_mapped_memory *memory,
                                           const struct umt_action *move)
{
    return &memory->regions.items[move->region].chunks.items[move->chunk];
}

/* A chunk that leaves takes the host memory of one of its size that came in. What is lacking must
 * be pinned, and so must one chunk of each size, which lets an exchange begin. */
static double bytes_to_pin(struct umt_mapped_memory *memory)
{
    double bytes = 0;
    umt_vec_each (move, &memory->feed.actions) {
        if (move->type != UMT_DO_MOVE)
            continue;
        uint64_t *spare = umt_map_at(&memory->spare_chunks, move->bytes);
        bytes += *spare ? 0 : (double)move->bytes;
        *spare = UMT_MAX(*spare, 1) + move->on_device;
    }
    umt_vec_each (move, &memory->feed.actions) {
        if (move->type != UMT_DO_MOVE || move->on_device)
            continue;
        uint64_t *spare = umt_map_at(&memory->spare_chunks, move->bytes);
        if (*spare > 1)
            --*spare;
        else
            bytes += (double)move->bytes;
    }
    return bytes;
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
    return copying + moves / machine->remaps + bytes / machine->remap_bytes +
           bytes / machine->device_bytes + bytes_to_pin(memory) / machine->pinned_bytes;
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
    if (umt_is_fixed(allocation) && bytes &&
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
    if (!memory->feed.splits_graph &&
        umt_graph_goes_on(memory->feed.scenario->trace, memory->costs->op))
        return;
    umt_feed_event(&memory->feed, *timing);
    *timing = (struct umt_policy_event){.type = UMT_ON_TIME};
}

void umt_mapped_replay(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                       uint64_t budget_bytes)
{
    struct umt_mapped_memory memory;
    struct umt_policy_event timing = {.type = UMT_ON_TIME};
    umt_mapped_open(&memory, costs, plan, budget_bytes);
    umt_vec_each (op, &costs->prediction->scenario.trace->ops) {
        if (umt_costs_skips(costs, op))
            continue;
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
