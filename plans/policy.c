#include "plans/policy.h"

#include "plans/learner.h"
#include "plans/placement.h"
#include "support/numbers.h"

/* Large chunks need fewer calls of the driver, and small ones waste less of the budget. */
enum { CHUNKS_IN_BUDGET = 16, BATCHES_IN_BUDGET = 32 };
#define MAX_BATCH_BYTES (256 * UMT_MIB)
static const double PCIE5_BYTES_PER_SECOND = 51e9;
static const double WAIT_SECONDS = 100e-6; /* the GPU idles so long around a quiet point */
static const double FAULT_CROSSINGS = 4;   /* demand paging is about so much slower than a copy */

struct allocation {
    uint64_t address;
    struct umt_region *region; /* NULL if only the adviser knows of it */
    struct umt_placement placement;
};

struct umt_policy_state {
    struct umt_policy_options options;
    uint64_t chunk_bytes;
    bool moves;                                /* chunks follow the launches */
    bool has_overflowed;                       /* a chunk that may come in has lain on the host */
    struct umt_adviser *adviser;               /* NULL unless memory pages on demand */
    struct umt_placer *placer;                 /* places new chunks, and counts the budget */
    struct umt_map allocations, shared_blocks; /* the regions of the latter */
    struct umt_regions regions;
    struct umt_learner learner;
    uint64_t measurement; /* of the present launch */
    umt_chunk_list chosen;
    UMT_VEC(uint64_t) pointed;
};

struct umt_policy_state *umt_policy_create(const struct umt_policy_options *options)
{
    const struct umt_backend_traits *traits = umt_backend_traits(options->backend);
    struct umt_policy_state *state = umt_calloc(1, sizeof *state);
    state->options = *options;
    uint64_t share = umt_round_down(options->budget_bytes / CHUNKS_IN_BUDGET, UMT_BLOCK_BYTES);
    state->chunk_bytes = UMT_MIN(UMT_MAX(share, UMT_BLOCK_BYTES), UMT_MAX_CHUNK_BYTES);
    state->placer = umt_placer_create(options->plan, options->budget_bytes, options->alignment);
    double rate = options->link_bytes_per_second;
    state->learner =
        (struct umt_learner){options->plan, &state->regions, options->budget_bytes,
                             .seconds_per_byte = 1 / (rate ? rate : PCIE5_BYTES_PER_SECOND)};
    state->moves = traits->moves_data;
    if (traits->moves_data)
        umt_placer_heed_preferences(state->placer);
    if (traits->needs_managed_memory) {
        state->adviser = umt_adviser_create(options->plan, options->budget_bytes);
        state->moves = options->plan->reuses.count;
        state->learner.fixed_weight = FAULT_CROSSINGS * state->learner.seconds_per_byte;
    }
    return state;
}

void umt_policy_destroy(struct umt_policy_state *state)
{
    if (!state)
        return;
    for (size_t i = 0; i < state->allocations.capacity; i++) {
        const struct umt_map_entry *entry = &state->allocations.entries[i];
        struct allocation *allocation = entry->used ? (void *)(uintptr_t)entry->value : NULL;
        if (allocation)
            umt_placer_release(state->placer, &allocation->placement);
        free(allocation);
    }
    umt_map_free(&state->allocations);
    umt_map_free(&state->shared_blocks);
    umt_learner_free(&state->learner);
    umt_regions_free(&state->regions);
    umt_placer_destroy(state->placer);
    umt_adviser_destroy(state->adviser);
    umt_vec_free(&state->chosen);
    umt_vec_free(&state->pointed);
    free(state);
}

uint64_t umt_policy_device_bytes(const struct umt_policy_state *state)
{
    return umt_placer_device_bytes(state->placer);
}

bool umt_policy_wants_launches(const struct umt_policy_state *state)
{
    return (state->moves && state->has_overflowed) ||
           (state->adviser && state->options.plan->rules.count);
}

bool umt_policy_wants_split(const struct umt_policy_state *state, const struct umt_use *uses,
                            size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += uses[i].bytes;
    return state->moves && !state->adviser && bytes > state->options.budget_bytes;
}

double umt_policy_launch_seconds(const struct umt_policy_state *state)
{
    return state->learner.launch_seconds;
}

const char *umt_policy_advised(const struct umt_policy_state *state, uint64_t address)
{
    return state->adviser ? umt_adviser_governed(state->adviser, address) : NULL;
}

static void add_advice(void *actions, const struct umt_advice *advice)
{
    umt_vec_push((umt_actions *)actions, (struct umt_action){UMT_DO_ADVISE, .advice = *advice});
}

static struct umt_action chunk_action(const struct umt_policy_state *state,
                                      enum umt_action_type type, const struct umt_chunk *chunk)
{
    const struct umt_region *region = state->regions.all.items[chunk->region];
    /* Managed memory ends where its allocation does. */
    uint64_t bytes =
        state->adviser ? UMT_MIN(chunk->bytes, region->asked_bytes - chunk->offset) : chunk->bytes;
    return (struct umt_action){type,
                               chunk->region,
                               chunk->number,
                               region->address,
                               chunk->offset,
                               bytes,
                               .on_device = chunk->on_device,
                               .name = region->name};
}

/* ---- Allocating and freeing ---- */

/* Cuts the placer's pieces where the rule changes, and those into chunks. */
static void cut_into_chunks(struct umt_policy_state *state, struct umt_region *region,
                            const struct umt_placement *placement)
{
    const struct umt_piece *piece = placement->pieces.items;
    const umt_spans *spans = umt_placer_spans(state->placer);
    const struct umt_span *span = spans->items;
    for (uint64_t offset = 0, end; offset < region->bytes; offset = end) {
        bool is_last_span = span == spans->items + spans->count - 1;
        uint64_t span_end = is_last_span ? region->bytes : span->offset + span->bytes;
        end = UMT_MIN(piece->offset + piece->bytes, span_end);
        /* Under demand paging, advice already covers the ranges that have rules. */
        enum umt_policy rule = state->adviser && span->policy ? UMT_POLICY_HOST : span->policy;
        umt_regions_extend(region, end - offset, state->chunk_bytes, piece->on_device, rule);
        span += end == span_end;
        piece += end == piece->offset + piece->bytes;
    }
}

static void flip(struct umt_policy_state *state, struct umt_chunk *chunk)
{
    umt_regions_flip(&state->regions, chunk);
    umt_placer_charge(state->placer,
                      chunk->on_device ? (int64_t)chunk->bytes : -(int64_t)chunk->bytes);
    state->has_overflowed = true;
}

static struct umt_region *add_region(struct umt_policy_state *state,
                                     const struct umt_policy_event *event,
                                     const struct umt_placement *placement, umt_actions *actions)
{
    const struct umt_piece *last = &placement->pieces.items[placement->pieces.count - 1];
    struct umt_region *region = umt_regions_add(
        &state->regions, event->subject->name, last->offset + last->bytes, placement->shared_block);
    region->address = event->address;
    region->asked_bytes = event->subject->bytes;
    region->born = state->learner.launch_count;
    cut_into_chunks(state, region, placement);
    umt_vec_each (chunk, &region->chunks) {
        state->has_overflowed |= !chunk->on_device && chunk->rule != UMT_POLICY_HOST;
        chunk->holds = placement->exported;
        if (!state->adviser)
            umt_vec_push(actions, chunk_action(state, UMT_DO_PLACE, chunk));
    }
    return region;
}

static void allocate(struct umt_policy_state *state, const struct umt_policy_event *event,
                     umt_actions *actions)
{
    struct allocation *allocation = umt_calloc(1, sizeof *allocation);
    struct umt_placement *placement = &allocation->placement;
    allocation->address = event->address;
    if (state->adviser)
        umt_adviser_allocate(state->adviser, event->subject, event->address, add_advice, actions);
    umt_vec_each (action, actions)
        action->advice.subject = event->subject;
    bool needs_region =
        !state->adviser || (state->moves && event->subject->bytes > UMT_BLOCK_BYTES);
    if (needs_region && !umt_placer_place(state->placer, event->subject, placement)) {
        umt_vec_push(actions, (struct umt_action){.type = UMT_DO_REFUSE});
        free(allocation);
        return;
    }
    umt_map_put_pointer(&state->allocations, event->allocation, allocation);
    if (!needs_region)
        return;
    allocation->region = umt_map_pointer(&state->shared_blocks, placement->shared_block);
    if (!allocation->region)
        allocation->region = add_region(state, event, placement, actions);
    if (placement->shared_block)
        umt_map_put_pointer(&state->shared_blocks, placement->shared_block, allocation->region);
    if (!state->adviser)
        umt_vec_push(actions, (struct umt_action){UMT_DO_ASSIGN, allocation->region->number,
                                                  .offset = placement->shared_offset,
                                                  .is_exported = placement->exported});
}

static void release(struct umt_policy_state *state, uint64_t number, umt_actions *actions)
{
    struct allocation *allocation = umt_map_pointer(&state->allocations, number);
    if (!allocation)
        return;
    struct umt_region *region = allocation->region;
    uint64_t shared_block = allocation->placement.shared_block;
    if (state->adviser)
        umt_adviser_free(state->adviser, allocation->address);
    if (region && umt_placer_release(state->placer, &allocation->placement)) {
        umt_placer_charge(state->placer, -region->moved_in_bytes);
        umt_map_remove(&state->shared_blocks, shared_block);
        umt_regions_release(&state->regions, region);
        if (!state->adviser)
            umt_vec_push(actions,
                         (struct umt_action){.type = UMT_DO_RELEASE, .region = region->number});
    }
    umt_map_remove(&state->allocations, number);
    free(allocation);
}

/* ---- Moving ---- */

/* False if the allocation has no chunks. */
static bool locate(const struct umt_policy_state *state, struct umt_use use,
                   struct umt_region_use *found)
{
    const struct allocation *allocation = umt_map_pointer(&state->allocations, use.allocation);
    if (!allocation || !allocation->region)
        return false;
    *found = (struct umt_region_use){allocation->placement.shared_offset + use.offset, use.bytes,
                                     allocation->region->number,
                                     UMT_MIN(use.slot, UMT_MAX_SLOTS - 1), .is_open = use.is_open};
    return use.bytes;
}

static struct umt_move_terms terms_of(const struct umt_policy_state *state)
{
    uint64_t budget = state->options.budget_bytes;
    return (struct umt_move_terms){
        .room_bytes = (int64_t)budget - (int64_t)umt_policy_device_bytes(state),
        .batch_bytes = UMT_MIN(budget / BATCHES_IN_BUDGET, MAX_BATCH_BYTES),
        .wait_seconds = state->adviser ? 0 : WAIT_SECONDS,
        /* Small objects are often hot, and often reached through pointers that no launch shows. */
        .keeps_shared = state->regions.shared_bytes <= budget / 8};
}

static void move_chosen(struct umt_policy_state *state, umt_actions *actions)
{
    umt_vec_each (chunk, &state->chosen) {
        flip(state, *chunk);
        umt_vec_push(actions, chunk_action(state, UMT_DO_MOVE, *chunk));
    }
    umt_learner_note_moves(&state->learner, &state->chosen);
}

static void ask_for_time(struct umt_policy_state *state, umt_actions *actions)
{
    state->measurement = umt_learner_measure(&state->learner);
    if (state->measurement)
        umt_vec_push(actions,
                     (struct umt_action){UMT_DO_MEASURE, .measurement = state->measurement});
}

static void advise_on_launch(struct umt_policy_state *state, const struct umt_policy_launch *launch,
                             umt_actions *actions)
{
    state->pointed.count = 0;
    for (size_t i = 0; i < launch->use_count; i++) {
        const struct allocation *allocation =
            umt_map_pointer(&state->allocations, launch->uses[i].allocation);
        if (allocation)
            umt_vec_push(&state->pointed, allocation->address);
    }
    umt_adviser_launch(state->adviser, launch->kernel, state->pointed.items, state->pointed.count,
                       add_advice, actions);
}

static void follow_launch(struct umt_policy_state *state, const struct umt_policy_launch *launch,
                          umt_actions *actions)
{
    struct umt_learner *learner = &state->learner;
    if (state->adviser && !launch->is_copy)
        advise_on_launch(state, launch, actions);
    if (!state->moves || !state->has_overflowed)
        return;
    struct umt_region_use found;
    learner->uses.count = state->chosen.count = 0;
    for (size_t i = 0; i < launch->use_count; i++)
        if (locate(state, launch->uses[i], &found))
            umt_vec_push(&learner->uses, found);
    enum umt_verdict verdict = umt_learner_add_launch(learner, launch);
    if (verdict == UMT_CONSIDER_MOVES && !launch->is_copy)
        umt_learner_choose(learner, terms_of(state), &state->chosen);
    if (state->adviser)
        move_chosen(state, actions);
    else if (state->chosen.count || verdict == UMT_AWAIT_TIMES)
        umt_vec_push(actions, (struct umt_action){.type = UMT_DO_WAIT});
    ask_for_time(state, actions);
}

/* The choice is made again, with the times of all the launches that were under way. */
static void move_at_quiet_point(struct umt_policy_state *state, umt_actions *actions)
{
    if (!state->learner.launch_count)
        return;
    umt_learner_choose(&state->learner, terms_of(state), &state->chosen);
    move_chosen(state, actions);
    umt_learner_take_time(&state->learner, state->measurement, 0);
    ask_for_time(state, actions);
}

static void make_room(struct umt_policy_state *state, uint64_t bytes, umt_actions *actions)
{
    umt_learner_make_room(&state->learner, terms_of(state), bytes, &state->chosen);
    move_chosen(state, actions);
}

static void hold(struct umt_policy_state *state, const struct umt_region_use *range, int change)
{
    umt_each_chunk (chunk, &state->regions, range)
        chunk->holds += (uint32_t)change;
}

static void fetch(struct umt_policy_state *state, const struct umt_region_use *range,
                  umt_actions *actions)
{
    uint64_t bytes = 0;
    umt_each_chunk (chunk, &state->regions, range)
        bytes += chunk->on_device || chunk->holds ? 0 : chunk->bytes;
    hold(state, range, 1);
    if (bytes && bytes <= state->options.budget_bytes)
        make_room(state, bytes, actions);
    hold(state, range, -1);
    state->chosen.count = 0;
    if (terms_of(state).room_bytes >= (int64_t)bytes)
        umt_each_chunk (chunk, &state->regions, range)
            if (!chunk->on_device && !chunk->holds)
                umt_vec_push(&state->chosen, chunk);
    move_chosen(state, actions);
}

void umt_policy_step(struct umt_policy_state *state, const struct umt_policy_event *event,
                     umt_actions *actions)
{
    struct umt_use given = {event->allocation, event->offset, .bytes = event->bytes};
    struct umt_region_use range;
    actions->count = 0;
    switch (event->type) {
    case UMT_ON_ALLOCATE:
        allocate(state, event, actions);
        break;
    case UMT_ON_FREE:
        release(state, event->allocation, actions);
        break;
    case UMT_ON_CHARGE:
        umt_placer_charge(state->placer, event->change_bytes);
        if (state->adviser)
            umt_adviser_charge(state->adviser, event->change_bytes);
        break;
    case UMT_ON_LAUNCH:
        follow_launch(state, event->launch, actions);
        break;
    case UMT_ON_TIME:
        umt_learner_take_time(&state->learner, event->measurement, event->seconds);
        break;
    case UMT_ON_QUIET:
        move_at_quiet_point(state, actions);
        break;
    case UMT_ON_ROOM:
        make_room(state, event->bytes, actions);
        break;
    case UMT_ON_FETCH:
        if (locate(state, given, &range))
            fetch(state, &range, actions);
        break;
    case UMT_ON_HOLD:
    case UMT_ON_UNHOLD:
        if (locate(state, given, &range))
            hold(state, &range, event->type == UMT_ON_HOLD ? 1 : -1);
        break;
    case UMT_ON_FAILED:
        flip(state, &state->regions.all.items[event->region]->chunks.items[event->chunk]);
        break;
    }
}
