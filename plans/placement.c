#include "plans/placement.h"

#include "plans/shared_blocks.h"

/* Exported objects outrank every rule. Rule i has rank i + 1. */
enum { EXPORTED_RANK };

struct rank {
    uint64_t wanted_bytes;   /* by live allocations */
    uint64_t live_above;     /* the largest figure of the rules above it */
    uint64_t held_run_bytes; /* a Fenwick tree's sum over a run of ranks that ends here */
    bool has_matched;
};

struct umt_placer {
    const struct umt_plan *plan;
    struct umt_pattern_index rules;
    uint64_t budget_bytes, alignment, device_bytes;
    uint64_t held_bytes; /* over all ranks */
    bool heeds_preferences;
    struct rank *ranks;
    /* The first allocation of each rule so far, summed: in this run, and when it was tuned. */
    uint64_t first_bytes, tuned_first_bytes;
    struct umt_shared_blocks shared;
    umt_spans spans;
};

struct umt_placer *umt_placer_create(const struct umt_plan *plan, uint64_t budget_bytes,
                                     uint64_t alignment)
{
    struct umt_placer *placer = umt_calloc(1, sizeof *placer);
    placer->plan = plan;
    placer->rules = umt_plan_index(plan);
    placer->budget_bytes = budget_bytes;
    placer->alignment = UMT_MAX(alignment, 1);
    placer->ranks = umt_calloc(plan->rules.count + 1, sizeof *placer->ranks);
    for (size_t rank = 2; rank <= plan->rules.count; rank++)
        placer->ranks[rank].live_above =
            UMT_MAX(placer->ranks[rank - 1].live_above, plan->rules.items[rank - 2].live_bytes);
    return placer;
}

void umt_placer_destroy(struct umt_placer *placer)
{
    if (!placer)
        return;
    umt_shared_free(&placer->shared);
    umt_vec_free(&placer->spans);
    umt_pattern_index_free(&placer->rules);
    free(placer->ranks);
    free(placer);
}

void umt_placer_heed_preferences(struct umt_placer *placer)
{
    placer->heeds_preferences = true;
}

static bool starts_on_host(const struct umt_placer *placer, const struct umt_span *span)
{
    return span->policy == UMT_POLICY_HOST ||
           (span->policy == UMT_POLICY_PREFER_HOST && placer->heeds_preferences);
}

static uint64_t minus(uint64_t amount, uint64_t taken)
{
    return amount > taken ? amount - taken : 0;
}

static size_t rank_of(const struct umt_placer *placer, const struct umt_rule *rule)
{
    return (size_t)(rule - placer->plan->rules.items) + 1;
}

static void note_growth(struct umt_placer *placer, uint64_t bytes)
{
    umt_vec_each (span, &placer->spans) {
        if (!span->rule || !span->rule->first_bytes)
            continue;
        struct rank *rank = &placer->ranks[rank_of(placer, span->rule)];
        if (!rank->has_matched) {
            placer->first_bytes += bytes;
            placer->tuned_first_bytes += span->rule->first_bytes;
        }
        rank->has_matched = true;
    }
}

/* One of the plan's figures, for an input as large as this run's has been so far. */
static uint64_t grown(const struct umt_placer *placer, uint64_t tuned_bytes)
{
    if (placer->first_bytes == placer->tuned_first_bytes)
        return tuned_bytes;
    double growth = (double)placer->first_bytes / (double)placer->tuned_first_bytes;
    return (uint64_t)UMT_MIN((double)tuned_bytes * growth, 0x1p62);
}

/* `bytes` wraps round, to take away. */
static void add_held(struct umt_placer *placer, size_t rank, uint64_t bytes)
{
    placer->held_bytes += bytes;
    for (; rank <= placer->plan->rules.count; rank |= rank + 1)
        placer->ranks[rank].held_run_bytes += bytes;
}

static uint64_t held_above(const struct umt_placer *placer, size_t rank)
{
    uint64_t bytes = 0;
    for (; rank; rank &= rank - 1)
        bytes += placer->ranks[rank - 1].held_run_bytes;
    return bytes;
}

/* What rules hotter than this one have yet to allocate. If all fit, none needs protection. Else
 * they hold at most what the plan says of them, and at most what this rule leaves of its own
 * figure: that lets objects that never live together share the budget. */
static uint64_t owed_to_hotter(const struct umt_placer *placer, const struct umt_rule *rule,
                               uint64_t wanted_bytes)
{
    const struct umt_plan *plan = placer->plan;
    if (plan->device_bytes && grown(placer, plan->device_bytes) <= placer->budget_bytes)
        return 0;
    size_t rank = rank_of(placer, rule);
    uint64_t most = grown(placer, placer->ranks[rank].live_above);
    if (rule->live_bytes) {
        uint64_t own = placer->ranks[rank].wanted_bytes + wanted_bytes;
        most = UMT_MIN(most, minus(grown(placer, rule->live_bytes), own));
    }
    return minus(most, held_above(placer, rank));
}

/* The whole blocks of device memory that this span may take. */
static uint64_t room_for(const struct umt_placer *placer, const struct umt_span *span,
                         uint64_t wanted_bytes)
{
    if (starts_on_host(placer, span))
        return 0;
    uint64_t owed = span->policy == UMT_POLICY_DEVICE
                        ? owed_to_hotter(placer, span->rule, wanted_bytes)
                        : minus(grown(placer, placer->plan->device_bytes), placer->held_bytes);
    uint64_t unused = minus(placer->budget_bytes, placer->device_bytes);
    return umt_round_down(minus(unused, owed), UMT_BLOCK_BYTES);
}

static void claim(struct umt_placer *placer, struct umt_placement *placement, size_t rank,
                  uint64_t wanted_bytes, uint64_t held_bytes)
{
    umt_vec_push(&placement->claims, (struct umt_claim){rank, wanted_bytes, held_bytes});
    placer->ranks[rank].wanted_bytes += wanted_bytes;
    add_held(placer, rank, held_bytes);
}

static void add_piece(struct umt_placement *placement, uint64_t bytes, bool on_device)
{
    size_t count = placement->pieces.count;
    struct umt_piece *last = count ? &placement->pieces.items[count - 1] : NULL;
    uint64_t offset = last ? last->offset + last->bytes : 0;
    if (last && last->on_device == on_device)
        last->bytes += bytes;
    else if (bytes)
        umt_vec_push(&placement->pieces, (struct umt_piece){offset, bytes, on_device});
}

static bool place_exported(struct umt_placer *placer, uint64_t bytes,
                           struct umt_placement *placement)
{
    bytes = umt_round_up(bytes, UMT_BLOCK_BYTES);
    if (bytes > minus(placer->budget_bytes, placer->device_bytes))
        return false;
    placement->exported = true;
    placer->device_bytes += bytes;
    add_piece(placement, bytes, true);
    claim(placer, placement, EXPORTED_RANK, bytes, bytes);
    return true;
}

static void place_small(struct umt_placer *placer, struct umt_placement *placement)
{
    const struct umt_span *span = &placer->spans.items[0];
    uint64_t bytes = placement->shared_bytes;
    bool on_device = !starts_on_host(placer, span);
    if (!on_device || !umt_shared_take(&placer->shared, true, placement)) {
        on_device = room_for(placer, span, bytes) > 0;
        if (on_device || !umt_shared_take(&placer->shared, false, placement)) {
            umt_shared_add_block(&placer->shared, on_device);
            umt_shared_take(&placer->shared, on_device, placement);
            placer->device_bytes += on_device ? UMT_BLOCK_BYTES : 0;
        }
    }
    add_piece(placement, UMT_BLOCK_BYTES, on_device);
    if (span->policy == UMT_POLICY_DEVICE)
        claim(placer, placement, rank_of(placer, span->rule), bytes, on_device ? bytes : 0);
}

/* `device` spans in the order of their rules, then the rest by address. */
static int by_turn(const void *left, const void *right)
{
    const struct umt_span *a = *(struct umt_span *const *)left;
    const struct umt_span *b = *(struct umt_span *const *)right;
    bool a_is_device = a->policy == UMT_POLICY_DEVICE, b_is_device = b->policy == UMT_POLICY_DEVICE;
    if (a_is_device != b_is_device)
        return a_is_device ? -1 : 1;
    if (a_is_device && a->rule != b->rule)
        return a->rule < b->rule ? -1 : 1;
    return (a > b) - (a < b);
}

static void place_large(struct umt_placer *placer, struct umt_placement *placement)
{
    struct umt_span *spans = placer->spans.items;
    uint64_t *granted = umt_calloc(placer->spans.count, sizeof *granted);
    UMT_VEC(struct umt_span *) turns = {0};
    umt_vec_each (span, &placer->spans) {
        span->bytes = umt_round_up(span->bytes, UMT_BLOCK_BYTES);
        umt_vec_push(&turns, span);
    }
    umt_vec_sort(&turns, by_turn);
    umt_vec_each (turn, &turns) {
        const struct umt_span *span = *turn;
        uint64_t room = room_for(placer, span, span->bytes), bytes = UMT_MIN(span->bytes, room);
        granted[span - spans] = bytes;
        placer->device_bytes += bytes;
        if (span->policy == UMT_POLICY_DEVICE)
            claim(placer, placement, rank_of(placer, span->rule), span->bytes, bytes);
    }
    for (size_t i = 0; i < placer->spans.count; i++) {
        add_piece(placement, granted[i], true);
        add_piece(placement, spans[i].bytes - granted[i], false);
    }
    umt_vec_free(&turns);
    free(granted);
}

bool umt_placer_place(struct umt_placer *placer, const struct umt_subject *subject,
                      struct umt_placement *placement)
{
    *placement = (struct umt_placement){0};
    uint64_t bytes = UMT_MAX(subject->bytes, 1);
    umt_plan_spans(placer->plan, &placer->rules, subject, &placer->spans);
    if (umt_plan_exports(placer->plan, subject->name))
        return place_exported(placer, bytes, placement);
    note_growth(placer, bytes);
    if (bytes > UMT_LARGEST_SHARED_BYTES) {
        place_large(placer, placement);
    } else {
        placement->shared_bytes = umt_round_up(bytes, placer->alignment);
        place_small(placer, placement);
    }
    return true;
}

const umt_spans *umt_placer_spans(const struct umt_placer *placer)
{
    return &placer->spans;
}

bool umt_placer_release(struct umt_placer *placer, struct umt_placement *placement)
{
    bool unused = !placement->shared_block || umt_shared_give_back(&placer->shared, placement);
    umt_vec_each (piece, &placement->pieces)
        if (unused && piece->on_device)
            placer->device_bytes -= piece->bytes;
    umt_vec_each (held, &placement->claims) {
        placer->ranks[held->rank].wanted_bytes -= held->wanted_bytes;
        add_held(placer, held->rank, -held->held_bytes);
    }
    umt_vec_free(&placement->pieces);
    umt_vec_free(&placement->claims);
    return unused;
}

void umt_placer_charge(struct umt_placer *placer, int64_t bytes)
{
    placer->device_bytes += (uint64_t)bytes;
}

void umt_placer_set_budget(struct umt_placer *placer, uint64_t budget_bytes)
{
    placer->budget_bytes = budget_bytes;
}

uint64_t umt_placer_device_bytes(const struct umt_placer *placer)
{
    return placer->device_bytes;
}
