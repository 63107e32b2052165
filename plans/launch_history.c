#include "plans/launch_history.h"

#include "support/numbers.h"

enum {
    MAX_LAUNCHES = 1 << 15, /* so the longest loop that is always seen has half as many */
    MAX_USES = 1 << 20,
    CONTEXT = 96,     /* launches that are compared to choose among periods */
    MAX_MATCH = 1024, /* and to count repeats */
};

static void note_feature(struct umt_launch_history *history, uint64_t feature, size_t place)
{
    uint64_t *seen = umt_map_at(&history->last_seen, feature);
    if (*seen && *seen <= place)
        umt_vec_push(&history->candidates, place + 1 - *seen);
    *seen = place + 1;
}

/* A kernel with one of its large ranges suggests a period, even where the others change from pass
 * to pass. With the launch before it, it suggests the outer loop at the start of an inner one. */
static void note_features(struct umt_launch_history *history, size_t place)
{
    const struct umt_past_launch *launch = &history->launches.items[place];
    uint64_t whole = launch->key;
    history->candidates.count = 0;
    umt_each_past_use (use, history, launch) {
        uint64_t feature =
            umt_mix(umt_mix(launch->key) + use->slot) ^ umt_mix(use->offset + use->region);
        feature = umt_mix(feature);
        whole += feature;
        if (use->bytes >= UMT_BLOCK_BYTES && history->candidates.count < UMT_MAX_SLOTS)
            note_feature(history, feature, place);
    }
    note_feature(history, whole, place);
    if (place)
        note_feature(history, whole ^ umt_mix(launch[-1].key), place);
}

static void forget_older_half(struct umt_launch_history *history)
{
    size_t dropped = history->launches.count / 2;
    size_t dropped_uses = history->launches.items[dropped].first_use;
    history->launches.count -= dropped;
    history->uses.count -= dropped_uses;
    memmove(history->launches.items, history->launches.items + dropped,
            history->launches.count * sizeof *history->launches.items);
    memmove(history->uses.items, history->uses.items + dropped_uses,
            history->uses.count * sizeof *history->uses.items);
    umt_map_free(&history->last_seen);
    for (size_t place = 0; place < history->launches.count; place++) {
        history->launches.items[place].first_use -= dropped_uses;
        note_features(history, place);
    }
}

void umt_launch_history_add(struct umt_launch_history *history, struct umt_past_launch launch,
                            const struct umt_region_use *uses)
{
    if (history->launches.count == MAX_LAUNCHES || history->uses.count > MAX_USES)
        forget_older_half(history);
    launch.first_use = history->uses.count;
    for (size_t i = 0; i < launch.use_count; i++)
        umt_vec_push(&history->uses, uses[i]);
    umt_vec_push(&history->launches, launch);
    note_features(history, history->launches.count - 1);
}

/* Adds the bytes that a launch uses, and those of them that the one a period earlier used too. */
static void compare(const struct umt_launch_history *history, size_t place, size_t period,
                    double *bytes, double *alike_bytes)
{
    const struct umt_past_launch *now = &history->launches.items[place];
    const struct umt_past_launch *then = place >= period ? now - period : NULL;
    for (size_t i = 0; i < now->use_count; i++) {
        const struct umt_region_use *a = &history->uses.items[now->first_use + i];
        *bytes += (double)a->bytes;
        if (!then || then->key != now->key || i >= then->use_count)
            continue;
        const struct umt_region_use *b = &history->uses.items[then->first_use + i];
        *alike_bytes += a->region == b->region && a->offset == b->offset ? (double)a->bytes : 0;
    }
}

/* The share of bytes that are alike, with recent launches weighing more. */
static double likeness(const struct umt_launch_history *history, size_t period)
{
    size_t count = history->launches.count;
    double bytes = 1, alike_bytes = 0;
    for (size_t place = count - UMT_MIN(count - period, CONTEXT); place < count; place++) {
        bytes *= 0.95;
        alike_bytes *= 0.95;
        compare(history, place, period, &bytes, &alike_bytes);
    }
    return alike_bytes / bytes;
}

static double count_repeats(const struct umt_launch_history *history, size_t period)
{
    size_t count = history->launches.count, matched = 0;
    double bytes = 0, alike_bytes = 0;
    for (; matched < UMT_MIN(count - period, MAX_MATCH); matched++) {
        compare(history, count - 1 - matched, period, &bytes, &alike_bytes);
        if (alike_bytes < 0.75 * bytes)
            break;
    }
    return 1 + (double)matched / (double)period;
}

struct umt_loop umt_launch_history_find_loop(struct umt_launch_history *history)
{
    size_t count = history->launches.count, best = 0;
    const struct umt_past_launch *last = &history->launches.items[count - 1];
    double best_likeness = 0;
    if (history->period && history->period < count && (last - history->period)->key == last->key)
        umt_vec_insert(&history->candidates, 0, history->period);
    umt_vec_each (period, &history->candidates) {
        double found = *period == best ? 0 : likeness(history, *period);
        if (found > best_likeness + 1e-3 || (found > best_likeness - 1e-3 && *period < best)) {
            best = *period;
            best_likeness = found;
        }
    }
    history->period = best;
    return (struct umt_loop){best, best ? count_repeats(history, best) : 1};
}

void umt_launch_history_free(struct umt_launch_history *history)
{
    umt_vec_free(&history->launches);
    umt_vec_free(&history->uses);
    umt_vec_free(&history->candidates);
    umt_map_free(&history->last_seen);
}
