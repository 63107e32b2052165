/* stack.c: a history as the bands of a stacked plot.
 *
 * The largest objects get a band each, and the others one for each group. A long history is cut
 * into equal periods, each of which keeps its fullest moment, so no peak is lost. */
#include "recording/usage/peak.h"
#include "support/numbers.h"

#define MOST_BANDS 1000
#define MOST_SHARED_BANDS 20
#define MOST_STEPS 150000

struct step {
    uint64_t call, bytes, unused_bytes;
};

struct band {
    size_t object, group; /* SIZE_MAX: of several */
    uint64_t objects;
    bool is_rest_of_pool;
    struct step now;
    bool has_changed;
    UMT_VEC(struct step) steps;
};

struct stack {
    const struct umt_history *history;
    UMT_VEC(struct band) bands;
    size_t *band_of; /* by umt_change_owner */
    UMT_VEC(struct band *) changed;
    size_t steps;
};

struct weight {
    size_t owner;
    uint64_t now, most, at_peak;
};

static int heaviest_first(const void *left, const void *right)
{
    const struct weight *a = left, *b = right;
    uint64_t of_a = a->most / 2 + a->at_peak, of_b = b->most / 2 + b->at_peak;
    return of_a != of_b ? (of_a > of_b ? -1 : 1) : (a->owner > b->owner) - (a->owner < b->owner);
}

static struct weight *weigh_objects(const struct umt_history *history, size_t count)
{
    struct weight *weights = umt_calloc(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i].owner = i;
    umt_vec_each (change, &history->changes) {
        struct weight *weight = &weights[umt_change_owner(change)];
        weight->now += change->bytes;
        /* Within one call, a holder may end before its parts give their bytes back. */
        if (weight->now < UINT64_MAX / 2)
            weight->most = UMT_MAX(weight->most, weight->now);
        weight->at_peak = change->call <= history->peak.call ? weight->now : weight->at_peak;
    }
    qsort(weights, count, sizeof *weights, heaviest_first);
    return weights;
}

static void choose_bands(struct stack *stack, const struct umt_summary *summary)
{
    size_t count = 2 * summary->objects.count;
    struct weight *weights = weigh_objects(stack->history, count);
    struct umt_map shared = {0};
    stack->band_of = umt_calloc(count, sizeof *stack->band_of);
    for (size_t i = 0; i < count && weights[i].most; i++) {
        size_t owner = weights[i].owner, object = owner / 2;
        size_t group = summary->objects.items[object].group;
        size_t band = stack->bands.count;
        if (i >= MOST_BANDS) {
            if (shared.count >= MOST_SHARED_BANDS && !umt_map_find(&shared, group))
                group = SIZE_MAX;
            band = umt_map_find(&shared, group) ? *umt_map_at(&shared, group) : band;
            *umt_map_at(&shared, group) = band;
        }
        if (band == stack->bands.count)
            umt_vec_push(&stack->bands,
                         (struct band){.object = i < MOST_BANDS ? object : SIZE_MAX,
                                       .group = group,
                                       .is_rest_of_pool = i < MOST_BANDS && owner % 2});
        stack->bands.items[band].objects++;
        stack->band_of[owner] = band;
    }
    umt_map_free(&shared);
    free(weights);
}

static void apply(struct stack *stack, const struct umt_change *change)
{
    if (!change->bytes && !change->unused_bytes)
        return;
    struct band *band = &stack->bands.items[stack->band_of[umt_change_owner(change)]];
    band->now.bytes += change->bytes;
    band->now.unused_bytes += change->unused_bytes;
    if (!band->has_changed)
        umt_vec_push(&stack->changed, band);
    band->has_changed = true;
}

static void keep_steps(struct stack *stack, uint64_t call)
{
    umt_vec_each (changed, &stack->changed) {
        struct band *band = *changed;
        struct step last =
            band->steps.count ? band->steps.items[band->steps.count - 1] : (struct step){0};
        band->has_changed = false;
        band->now.call = call;
        if (last.bytes == band->now.bytes && last.unused_bytes == band->now.unused_bytes)
            continue;
        umt_vec_push(&band->steps, band->now);
        stack->steps++;
    }
    stack->changed.count = 0;
}

/* Of the changes from `first` to `end`, the count that leaves the most alive. */
static size_t fullest(const struct umt_history *history, size_t first, size_t end)
{
    const struct umt_change *changes = history->changes.items;
    uint64_t gain = 0;
    int64_t most = INT64_MIN;
    size_t best = end;
    for (size_t i = first; i < end; i++) {
        gain += changes[i].bytes;
        if (i + 1 < end && changes[i + 1].call == changes[i].call)
            continue;
        if (changes[i].call == history->peak.call)
            return i + 1;
        if ((int64_t)gain >= most) {
            most = (int64_t)gain;
            best = i + 1;
        }
    }
    return best;
}

static void cut_into_periods(struct stack *stack, uint64_t period)
{
    const struct umt_history *history = stack->history;
    const struct umt_change *changes = history->changes.items;
    umt_vec_each (band, &stack->bands) {
        band->now = (struct step){0};
        band->steps.count = 0;
    }
    stack->steps = 0;
    for (size_t first = 0, end = 0; first < history->changes.count; first = end) {
        uint64_t limit = umt_round_up(changes[first].call + 1, period);
        while (end < history->changes.count && changes[end].call < limit)
            end++;
        size_t kept = fullest(history, first, end);
        for (size_t i = first; i < kept; i++)
            apply(stack, &changes[i]);
        keep_steps(stack, changes[kept - 1].call);
        for (size_t i = kept; i < end; i++)
            apply(stack, &changes[i]);
        if (end == history->changes.count || changes[end].call >= limit + period)
            keep_steps(stack, changes[end - 1].call);
    }
}

static void put_index(struct umt_json *json, const char *key, size_t index)
{
    if (index == SIZE_MAX)
        umt_json_string(json, key, NULL);
    else
        umt_json_count(json, key, index);
}

static void put_band(const struct band *band, struct umt_json *json)
{
    umt_json_object(json, NULL);
    put_index(json, "object", band->object);
    put_index(json, "group", band->group);
    umt_json_count(json, "objects", band->objects);
    umt_json_bool(json, "rest_of_pool", band->is_rest_of_pool);
    umt_json_array(json, "steps");
    umt_vec_each (step, &band->steps) {
        umt_json_count(json, NULL, step->call);
        umt_json_count(json, NULL, step->bytes);
        umt_json_count(json, NULL, step->unused_bytes);
    }
    umt_json_end(json);
    umt_json_end(json);
}

static void put_milestone(struct umt_json *json, const struct umt_milestone *at)
{
    umt_json_array(json, NULL);
    umt_json_count(json, NULL, at->call);
    umt_json_count(json, NULL, at->launches);
    umt_json_number(json, NULL, at->seconds);
    umt_json_end(json);
}

void umt_stack_json(const struct umt_summary *summary, const struct umt_histories *histories,
                    struct umt_json *json)
{
    static const struct umt_history empty;
    struct stack stack = {.history = &empty};
    umt_vec_each (history, &histories->processes)
        if (history->peak.bytes > stack.history->peak.bytes)
            stack.history = history;
    choose_bands(&stack, summary);
    uint64_t period = 1;
    for (cut_into_periods(&stack, period); stack.steps > MOST_STEPS;
         cut_into_periods(&stack, period))
        period *= 4;

    umt_json_object(json, "stack");
    umt_json_count(json, "calls", stack.history->end.call);
    umt_json_count(json, "calls_per_period", period);
    umt_json_count(json, "peak_bytes", stack.history->peak.bytes);
    umt_json_count(json, "peak_call", stack.history->peak.call);
    umt_json_array(json, "milestones");
    umt_vec_each (milestone, &stack.history->milestones)
        put_milestone(json, milestone);
    umt_json_end(json);
    umt_json_array(json, "bands");
    umt_vec_each (band, &stack.bands) {
        put_band(band, json);
        umt_vec_free(&band->steps);
    }
    umt_json_end(json);
    umt_json_end(json);
    umt_vec_free(&stack.bands);
    umt_vec_free(&stack.changed);
    free(stack.band_of);
}
