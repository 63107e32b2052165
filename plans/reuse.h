/* reuse.h: learns, from the times of one kind of launch, what each of its pointers costs on the
 * host.
 *
 * A launch takes its time in memory, plus for each slot a penalty times the share of that slot's
 * bytes that lie on the host. The prior of these is correlated, so a launch with all on the device
 * already tells sparse use from heavy. */
#pragma once

#include "plans/reaches.h"

struct umt_reuse_prior {
    unsigned slot_count;
    uint64_t bytes[UMT_MAX_SLOTS];
    /* What a plan knows of a slot, as in struct umt_reuse_line; negative if nothing. */
    double crossings[UMT_MAX_SLOTS];
    unsigned first_guessed; /* from this slot on, no pointer was seen */
    uint64_t threads, shared_bytes, budget_bytes;
    double seconds_per_byte; /* of the link */
};

struct umt_reuse {
    unsigned slot_count, measurements, trials;
    bool is_tiled;
    double crossings; /* what the host's part cost when last timed, against copying it */
    double seconds_per_byte;
    double optimism;              /* until the first measurement */
    double bytes[UMT_MAX_SLOTS];  /* to which the penalties refer */
    double weight[UMT_MAX_SLOTS]; /* seconds that a byte costs on the host */
    bool was_on_host[UMT_MAX_SLOTS];
    bool is_known[UMT_MAX_SLOTS]; /* from a plan, or from enough of it lying on the host */
    struct umt_reaches reaches;
    /* The caller's. */
    double spent_seconds[UMT_MAX_SLOTS]; /* on fetching it, since it was last left on the host */
    double lost_seconds;                 /* on the link, since the last trial */
    unsigned unmeasured;                 /* launches since the last one that was timed */
    unsigned awaited;                    /* measurements under way that may change much */
};

/* Where one launch's data lay. `host_bytes` are weighted by each filter's reach. */
struct umt_exposure {
    double bytes[UMT_MAX_SLOTS], host_bytes[UMT_MAX_REACHES][UMT_MAX_SLOTS];
    unsigned best; /* the filter by which they were placed */
};

void umt_reuse_start(struct umt_reuse *reuse, const struct umt_reuse_prior *prior);
/* The variance of the logarithm of such a launch's time, and so how much timing it would teach.
 * `seconds` gets the time that is expected. */
double umt_reuse_doubt(const struct umt_reuse *reuse, const struct umt_exposure *exposure,
                       double *seconds);
void umt_reuse_learn(struct umt_reuse *reuse, const struct umt_exposure *exposure, double seconds);
