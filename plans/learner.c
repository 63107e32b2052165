#include "plans/learner.h"

#include <math.h>

#include "support/numbers.h"

enum {
    MAX_UNEXPLAINED = 4,
    MAX_MEASUREMENTS = 512, /* under way at once */
    MAX_CAUTION = 4,
    PROBE_AFTER = 8, /* times what the probe is expected to cost has been spent on moves */
};
#define SMALLEST_TAIL_BYTES (8 * UMT_MIB)
static const double MAX_BLIND_SECONDS = 0.02;
static const double MIN_LOST_SECONDS = 100e-6, SECONDS_PER_VISIT = 100e-9;
/* Of umt_reuse_doubt. Timing a launch takes microseconds, and waiting for it a hundred. */
static const double WORTH_MEASURING = 0.03, WORTH_AWAITING = 0.2;

struct measurement {
    struct umt_reuse *reuse;
    struct umt_exposure exposure;
    bool is_awaited;
};

static const struct umt_past_launch *present(const struct umt_learner *learner)
{
    return &learner->history.launches.items[learner->history.launches.count - 1];
}

/* Both directions at once run a little slower than one. */
static double move_weight(const struct umt_learner *learner)
{
    return learner->seconds_per_byte * 1.1;
}

/* Launches of one kernel are of one kind if their sizes agree within a factor of two. */
static struct umt_reuse *find_reuse(struct umt_learner *learner,
                                    const struct umt_policy_launch *launch, unsigned first_guessed)
{
    struct umt_reuse_prior prior = {.first_guessed = first_guessed,
                                    .threads = launch->threads,
                                    .shared_bytes = launch->shared_bytes,
                                    .budget_bytes = learner->budget_bytes,
                                    .seconds_per_byte = learner->seconds_per_byte};
    const char *objects[UMT_MAX_SLOTS] = {0};
    umt_vec_each (use, &learner->uses) {
        prior.slot_count = UMT_MAX(prior.slot_count, use->slot + 1U);
        prior.bytes[use->slot] += use->bytes;
        objects[use->slot] = use->is_tail ? NULL : learner->regions->all.items[use->region]->name;
    }
    uint64_t kind = umt_mix(launch->key) + (uint64_t)__builtin_clzll(launch->threads | 1);
    for (unsigned slot = 0; slot < prior.slot_count; slot++)
        kind = umt_mix(kind) + (uint64_t)__builtin_clzll(prior.bytes[slot] | UMT_MIB);
    struct umt_reuse *reuse = umt_map_pointer(&learner->reuses, kind);
    if (reuse)
        return reuse;
    for (unsigned slot = 0; slot < prior.slot_count; slot++)
        prior.crossings[slot] =
            objects[slot] && launch->kernel
                ? umt_plan_crossings(learner->plan, launch->kernel, objects[slot])
                : -1;
    reuse = umt_calloc(1, sizeof *reuse);
    umt_reuse_start(reuse, &prior);
    umt_map_put_pointer(&learner->reuses, kind, reuse);
    return reuse;
}

/* Memory that no launch of a settled loop points to is idle, or is reached through pointers that
 * lie on the device. Every launch is taken to use it, until its times show otherwise. */
static void find_unexplained(struct umt_learner *learner)
{
    struct umt_loop loop = umt_launch_history_find_loop(&learner->history);
    learner->unexplained.count = 0;
    if (loop.repeats < 3)
        return;
    struct umt_region **all = learner->regions->all.items;
    umt_vec_each (each, &learner->regions->all) {
        const struct umt_region *region = *each;
        if (!region->is_live || region->was_used || region->is_shared ||
            learner->launch_count - region->born < 2 * loop.period)
            continue;
        size_t place = learner->unexplained.count;
        while (place && all[learner->unexplained.items[place - 1]]->bytes < region->bytes)
            place--;
        umt_vec_insert(&learner->unexplained, place, region->number);
        learner->unexplained.count = UMT_MIN(learner->unexplained.count, MAX_UNEXPLAINED);
    }
}

/* Adds what the launch may use though no pointer shows it, each in a slot of its own, so that its
 * times can tell. Returns the first such slot. */
static unsigned add_guesses(struct umt_learner *learner)
{
    unsigned first = 0;
    umt_vec_each (use, &learner->uses)
        first = UMT_MAX(first, use->slot + 1U);
    uint16_t slot = (uint16_t)first;
    for (size_t i = 0, count = learner->uses.count; i < count && slot < UMT_MAX_SLOTS; i++) {
        struct umt_region_use use = learner->uses.items[i];
        uint64_t end = use.offset + use.bytes;
        uint64_t rest = learner->regions->all.items[use.region]->bytes - end;
        if (use.is_open && rest > SMALLEST_TAIL_BYTES)
            umt_vec_push(&learner->uses,
                         (struct umt_region_use){end, rest, use.region, slot++, .is_tail = true});
    }
    umt_vec_each (number, &learner->unexplained) {
        const struct umt_region *region = learner->regions->all.items[*number];
        if (region->is_live && !region->was_used && slot < UMT_MAX_SLOTS)
            umt_vec_push(&learner->uses,
                         (struct umt_region_use){0, region->bytes, *number, .slot = slot++});
    }
    return first;
}

/* A launch that streams several large ranges through too small a budget should leave the same part
 * of each on the host: it then reads and writes there at once, and the link carries both. */
static bool should_spread(const struct umt_learner *learner, const struct umt_reuse *reuse)
{
    double bytes = 0;
    for (unsigned slot = 0; reuse && slot < reuse->slot_count; slot++) {
        if (reuse->bytes[slot] < (double)learner->budget_bytes / 4)
            continue;
        if (!reuse->measurements || reuse->weight[slot] > 2 * learner->seconds_per_byte ||
            reuse->weight[slot] < 0.4 * learner->seconds_per_byte)
            return false;
        bytes += fmin(reuse->bytes[slot], (double)learner->budget_bytes);
    }
    return bytes > (double)learner->budget_bytes;
}

enum umt_verdict umt_learner_add_launch(struct umt_learner *learner,
                                        const struct umt_policy_launch *launch)
{
    uint64_t number = ++learner->launch_count;
    bool learns = !launch->is_copy && !learner->fixed_weight;
    size_t pointed_count = learner->uses.count;
    if (!launch->is_copy)
        umt_vec_each (use, &learner->uses)
            learner->regions->all.items[use->region]->was_used = true;
    bool is_due = number % 256 == 0 || (number >= 4 && !(number & (number - 1)));
    if (is_due && learner->history.launches.count)
        find_unexplained(learner);
    unsigned first_guessed = learns ? add_guesses(learner) : 0;
    struct umt_past_launch past = {
        .key = launch->key,
        .reuse = learns && learner->uses.count ? find_reuse(learner, launch, first_guessed) : NULL,
        .weight = learner->fixed_weight ? learner->fixed_weight : learner->seconds_per_byte,
        .use_count = learner->uses.count};
    past.is_spread = should_spread(learner, past.reuse);
    umt_launch_history_add(&learner->history, past, learner->uses.items);

    double lost_seconds = 0;
    umt_vec_each (use, &learner->uses)
        umt_each_chunk (chunk, learner->regions, use) {
            double seconds = umt_past_seconds(&past, use, chunk);
            if (use < learner->uses.items + pointed_count)
                chunk->last_use = number;
            if (!chunk->on_device)
                lost_seconds += chunk->rule == UMT_POLICY_HOST || chunk->holds ? 0 : seconds;
            learner->saved_seconds += (chunk->on_device - chunk->was_on_device) * seconds;
        }
    if (past.reuse) {
        past.reuse->unmeasured++;
        past.reuse->lost_seconds += lost_seconds;
        past.reuse->reaches.lost_seconds += past.reuse->measurements ? lost_seconds : 0;
    }
    learner->lost_seconds += lost_seconds;
    double forecast_seconds = SECONDS_PER_VISIT * (double)(learner->forecast.visits.count +
                                                           8 * learner->forecast.chunks.count);
    learner->blind_seconds =
        learner->measurements.count ? learner->blind_seconds + lost_seconds : 0;
    if ((past.reuse && past.reuse->awaited && lost_seconds > 10 * MIN_LOST_SECONDS) ||
        (lost_seconds > 0 && learner->blind_seconds > MAX_BLIND_SECONDS))
        return UMT_AWAIT_TIMES;
    return lost_seconds > 0 && learner->lost_seconds > fmax(MIN_LOST_SECONDS, forecast_seconds)
               ? UMT_CONSIDER_MOVES
               : UMT_GO_ON;
}

/* What is always fetched is never seen on the host, and a kernel that computes for long looks
 * like one that reads often. So once moves have cost enough, one chunk is left behind. */
static struct umt_chunk *choose_probe(struct umt_learner *learner)
{
    struct umt_reuse *reuse = present(learner)->reuse;
    if (!reuse || reuse->is_tiled || !reuse->measurements)
        return NULL;
    umt_vec_each (use, &learner->uses) {
        if (reuse->is_known[use->slot])
            continue;
        umt_each_chunk (chunk, learner->regions, use)
            if (!chunk->on_device &&
                reuse->spent_seconds[use->slot] >
                    PROBE_AFTER * reuse->weight[use->slot] * (double)chunk->bytes)
                return chunk;
    }
    return NULL;
}

void umt_learner_choose(struct umt_learner *learner, struct umt_move_terms terms,
                        umt_chunk_list *moves)
{
    learner->lost_seconds = 0;
    terms.caution = exp2(learner->caution);
    terms.probe = choose_probe(learner);
    umt_forecast_make(&learner->forecast, learner->regions, &learner->history,
                      move_weight(learner));
    umt_moves_choose(&learner->forecast, learner->regions, &terms, moves);
}

void umt_learner_make_room(struct umt_learner *learner, struct umt_move_terms terms, uint64_t bytes,
                           umt_chunk_list *moves)
{
    umt_forecast_make(&learner->forecast, learner->regions, &learner->history,
                      move_weight(learner));
    umt_moves_make_room(&learner->forecast, learner->regions, &terms, bytes, moves);
}

/* Where moves have cost more than they saved, their price rises, until moving stops. */
static void take_stock(struct umt_learner *learner)
{
    double change = learner->saved_seconds < learner->spent_seconds ? 0.5 : -0.5;
    learner->caution = fmax(0, fmin(learner->caution + change, MAX_CAUTION));
    learner->spent_seconds = learner->saved_seconds = 0;
    umt_vec_each (region, &learner->regions->all)
        umt_vec_each (chunk, &(*region)->chunks)
            chunk->was_on_device = chunk->on_device;
}

static void note_move(struct umt_learner *learner, const struct umt_chunk *chunk)
{
    const struct umt_past_launch *launch = present(learner);
    double cost = chunk->on_device ? umt_move_seconds(chunk, move_weight(learner)) : 0;
    learner->spent_seconds += cost;
    umt_vec_each (use, &learner->uses) {
        if (use->region != chunk->region || use->offset >= chunk->offset + chunk->bytes ||
            use->offset + use->bytes <= chunk->offset)
            continue;
        double seconds = umt_past_seconds(launch, use, chunk);
        learner->saved_seconds += chunk->on_device ? seconds : -seconds;
        if (launch->reuse)
            launch->reuse->spent_seconds[use->slot] += cost;
    }
}

void umt_learner_note_moves(struct umt_learner *learner, const umt_chunk_list *moves)
{
    if (!learner->launch_count)
        return;
    umt_vec_each (chunk, moves)
        note_move(learner, *chunk);
    if (learner->spent_seconds > (double)learner->budget_bytes * move_weight(learner))
        take_stock(learner);
}

uint64_t umt_learner_measure(struct umt_learner *learner)
{
    struct measurement measurement = {.reuse = present(learner)->reuse};
    learner->launch_seconds = 0;
    if (!measurement.reuse)
        return 0;
    const struct umt_reaches *reaches = &measurement.reuse->reaches;
    struct umt_exposure *exposure = &measurement.exposure;
    exposure->best = reaches->best;
    umt_vec_each (use, &learner->uses) {
        exposure->bytes[use->slot] += (double)use->bytes;
        umt_each_chunk (chunk, learner->regions, use)
            for (unsigned i = 0; !chunk->on_device && i < reaches->count; i++)
                exposure->host_bytes[i][use->slot] +=
                    umt_chunk_used_bytes(chunk, use, umt_reach(reaches, i, use->slot));
    }
    double seconds, doubt = umt_reuse_doubt(measurement.reuse, exposure, &seconds);
    learner->launch_seconds = seconds * exp(1.5 * sqrt(fmin(doubt, 5)));
    if (doubt < WORTH_MEASURING || learner->measurements.count >= MAX_MEASUREMENTS)
        return 0;
    measurement.is_awaited = doubt > WORTH_AWAITING;
    measurement.reuse->awaited += measurement.is_awaited;
    measurement.reuse->unmeasured = 0;
    struct measurement *kept = umt_calloc(1, sizeof *kept);
    *kept = measurement;
    umt_map_put_pointer(&learner->measurements, ++learner->measurement_count, kept);
    return learner->measurement_count;
}

void umt_learner_take_time(struct umt_learner *learner, uint64_t number, double seconds)
{
    struct measurement *measurement = umt_map_pointer(&learner->measurements, number);
    if (!measurement)
        return;
    measurement->reuse->awaited -= measurement->is_awaited;
    if (seconds > 0) {
        umt_reuse_learn(measurement->reuse, &measurement->exposure, seconds);
        for (unsigned slot = 0; slot < UMT_MAX_SLOTS; slot++)
            if (measurement->exposure.host_bytes[0][slot])
                measurement->reuse->spent_seconds[slot] = 0;
    }
    umt_map_remove(&learner->measurements, number);
    free(measurement);
}

static void free_reuse(void *reuse)
{
    umt_reaches_free(&((struct umt_reuse *)reuse)->reaches);
    free(reuse);
}

static void free_values(struct umt_map *map, void (*release)(void *))
{
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].used)
            release((void *)(uintptr_t)map->entries[i].value);
    umt_map_free(map);
}

void umt_learner_free(struct umt_learner *learner)
{
    umt_launch_history_free(&learner->history);
    umt_forecast_free(&learner->forecast);
    umt_vec_free(&learner->uses);
    umt_vec_free(&learner->unexplained);
    free_values(&learner->reuses, free_reuse);
    free_values(&learner->measurements, free);
}
