/* reaches.h: learns how far into its large ranges one kind of launch reaches.
 *
 * A launch that points to more than the budget may use only the front of each range. There is a
 * filter for each of a few such shares, and the one that has predicted best is believed. Its first
 * term is the time in memory, and the slots' penalties follow. */
#pragma once

#include "plans/kalman.h"

#define UMT_MAX_REACHES 5

struct umt_reaches {
    struct umt_kalman *filters; /* the first takes each range to be used whole */
    unsigned count, best;
    struct umt_estimate prior;
    bool is_large[UMT_MAX_SLOTS];
    unsigned fitting; /* the filter by whose reach they would all fit; 0 if there is none */
    unsigned trials;
    bool is_on_trial;        /* `best` changed, and the next time decides whether it stays */
    double exchange_seconds; /* that a trial's moves may take */
    double lost_seconds;     /* on the link, since the first time; the caller adds to it */
};

struct umt_reach_terms {
    unsigned slot_count, pointed_count; /* the latter are those of pointers that were seen */
    const double *bytes;                /* by slot */
    double budget_bytes, seconds_per_byte;
};

void umt_reaches_start(struct umt_reaches *reaches, const struct umt_reach_terms *terms,
                       const struct umt_estimate *prior);
/* The share of the slot's range that the launch uses, according to that filter. */
double umt_reach(const struct umt_reaches *reaches, unsigned filter, unsigned slot);
/* A short reach would explain any slowdown by its costs, and stay. So if this time is far longer
 * than it expects, the launch has changed: all is forgotten, and it returns true. */
bool umt_reaches_restart(struct umt_reaches *reaches, const struct umt_timed *timed);
/* Once every filter has taken the same time. */
void umt_reaches_choose(struct umt_reaches *reaches);
/* Puts a shorter reach on trial, if that is due. `launch_seconds` are what the last launch lost. */
void umt_reaches_try(struct umt_reaches *reaches, double launch_seconds);
void umt_reaches_free(struct umt_reaches *reaches);
