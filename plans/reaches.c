#include "plans/reaches.h"

#include <math.h>

enum {
    LARGE_RANGES_IN_BUDGET = 8,
    MOST_SLOWDOWN = 2, /* beyond two standard deviations */
    WINDOW = 16,       /* times; over the budget, a launch is slow enough to go through them */
    /* A program may end right after a trial that failed, and whose moves were undone. */
    LOSSES_PER_TRIAL = 8,
};
static const double SHARES[UMT_MAX_REACHES] = {1, 0.75, 0.5, 0.25, 0.125};
/* Logarithms of odds. What has left the window must not fix the reach for ever. */
static const double LEAD_OF_WHOLE = 1, LEAST_LEAD = 3, MOST_OLD_LEAD = 8;

static void forget(struct umt_reaches *reaches)
{
    reaches->best = 0;
    for (unsigned i = 0; i < reaches->count; i++) {
        struct umt_kalman *filter = &reaches->filters[i];
        filter->start = filter->latest = reaches->prior;
        filter->start.evidence = i ? 0 : LEAD_OF_WHOLE;
        filter->times.count = 0;
    }
}

void umt_reaches_start(struct umt_reaches *reaches, const struct umt_reach_terms *terms,
                       const struct umt_estimate *prior)
{
    const double budget = terms->budget_bytes;
    double bytes = 0, large_bytes = 0;
    unsigned large_count = 0;
    *reaches =
        (struct umt_reaches){.prior = *prior, .exchange_seconds = budget * terms->seconds_per_byte};
    for (unsigned slot = 0; slot < terms->pointed_count; slot++) {
        bytes += terms->bytes[slot];
        reaches->is_large[slot] = terms->bytes[slot] >= budget / LARGE_RANGES_IN_BUDGET;
        large_bytes += reaches->is_large[slot] ? terms->bytes[slot] : 0;
        large_count += reaches->is_large[slot];
    }
    /* A single range keeps its front on the device anyway. */
    reaches->count = bytes > budget && large_count > 1 ? UMT_MAX_REACHES : 1;
    reaches->filters = umt_calloc(reaches->count, sizeof *reaches->filters);
    for (unsigned i = 0; i < reaches->count; i++) {
        reaches->filters[i].term_count = terms->slot_count + 1;
        reaches->filters[i].window = bytes > budget ? WINDOW : 1;
        if (!reaches->fitting && SHARES[i] * large_bytes <= budget)
            reaches->fitting = i;
    }
    forget(reaches);
}

double umt_reach(const struct umt_reaches *reaches, unsigned filter, unsigned slot)
{
    return reaches->is_large[slot] ? SHARES[filter] : 1;
}

static double lead_of(const struct umt_reaches *reaches, unsigned filter, unsigned other)
{
    return reaches->filters[filter].latest.evidence - reaches->filters[other].latest.evidence;
}

bool umt_reaches_restart(struct umt_reaches *reaches, const struct umt_timed *timed)
{
    if (!reaches->best || reaches->is_on_trial)
        return false;
    double expected,
        variance = umt_kalman_predict(&reaches->filters[reaches->best], timed->shares, &expected);
    if (timed->seconds < expected * MOST_SLOWDOWN * exp(2 * sqrt(variance)))
        return false;
    forget(reaches);
    return true;
}

void umt_reaches_choose(struct umt_reaches *reaches)
{
    struct umt_kalman *filters = reaches->filters;
    unsigned leader = 0;
    for (unsigned i = 1; i < reaches->count; i++)
        leader = lead_of(reaches, i, leader) > 0 ? i : leader;
    for (unsigned i = 0; i < reaches->count; i++)
        filters[i].start.evidence =
            fmax(filters[i].start.evidence, filters[leader].start.evidence - MOST_OLD_LEAD);
    bool changes =
        lead_of(reaches, leader, reaches->best) > (reaches->is_on_trial ? 0 : LEAST_LEAD);
    reaches->best = changes ? leader : reaches->best;
    reaches->is_on_trial = changes && leader;
}

/* Ranges that lie whole on either side tell nothing of their reach. So the fronts of all come in,
 * once the losses dwarf what that may cost, and ever more rarely. */
void umt_reaches_try(struct umt_reaches *reaches, double launch_seconds)
{
    const struct umt_kalman *whole = reaches->filters;
    if (!reaches->fitting || reaches->best || lead_of(reaches, 0, reaches->fitting) > LEAST_LEAD)
        return;
    double backs = 0;
    for (unsigned slot = 0; slot + 1 < whole->term_count; slot++)
        backs +=
            exp(whole->latest.mean[slot + 1]) * (1 - umt_reach(reaches, reaches->fitting, slot));
    double cost = fmax(0, backs - launch_seconds) + reaches->exchange_seconds;
    if (reaches->lost_seconds < LOSSES_PER_TRIAL * pow(4, reaches->trials) * cost)
        return;
    reaches->best = reaches->fitting;
    reaches->is_on_trial = true;
    reaches->trials++;
}

void umt_reaches_free(struct umt_reaches *reaches)
{
    for (unsigned i = 0; i < reaches->count; i++)
        umt_kalman_free(&reaches->filters[i]);
    free(reaches->filters);
}
