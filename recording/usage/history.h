/* history.h: how much each object held at each moment, and how much of that lay unused.
 *
 * Time is counted in calls: allocations, frees, launches and copies, in the program's order. By a
 * clock, memory that lives between two launches would have no width, though it may be the peak.
 * A named part's bytes count for the part, and not for the allocation that holds it. */
#pragma once

#include "recording/scan.h"

/* Memory is long unused while no launch or copy touches it for this share of the GPU's time. */
#define UMT_UNUSED_SHARE 0.1

/* What one allocation gains at one call. A loss wraps around. */
struct umt_change {
    uint64_t call, launches; /* `launches`: so far; 0 where memory only falls unused */
    uint64_t alloc;          /* the first id, of a part that was renamed or is in pieces */
    size_t object;           /* in the summary's list */
    uint64_t bytes, unused_bytes, allocations;
    bool is_rest_of_pool; /* the allocation holds parts at some time */
};

/* A number for each object, and another for the rest of its pools. */
static inline size_t umt_change_owner(const struct umt_change *change)
{
    return 2 * change->object + change->is_rest_of_pool;
}

struct umt_peak {
    uint64_t call, launches, bytes;
};

struct umt_milestone {
    uint64_t call, launches;
    double seconds; /* of GPU work */
};

struct umt_history {
    UMT_VEC(struct umt_change) changes;       /* by call */
    UMT_VEC(struct umt_milestone) milestones; /* evenly spaced, a few thousand at most */
    struct umt_milestone end;
    /* A pool keeps what its parts give back, so without its rest the peak may lie elsewhere. */
    struct umt_peak peak, peak_without_rest;
    bool knows_use; /* probes were on */
};

struct umt_histories {
    UMT_VEC(struct umt_history) processes;
    struct umt_history_pass *pass;
};

/* To pass to umt_summary_load; then call umt_histories_finish. `histories` starts zeroed. */
struct umt_observer umt_histories_observer(struct umt_histories *histories);
void umt_histories_finish(struct umt_histories *histories);
void umt_histories_free(struct umt_histories *histories);
