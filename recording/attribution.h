/* attribution.h: give each Unified Memory record to an allocation and a kernel.
 *
 * CUPTI names neither, and delivers records late and out of order, so they are gathered, sorted by
 * time and replayed against the allocations. An address belongs to its latest holder even after
 * the free, which the host calls while kernels may still run. A record whose time is broken stands
 * at the time of its delivery, and gets no kernel. A zeroed attribution is empty. */
#pragma once

#include "recording/live.h"
#include "recording/summary.h"

#define UMT_NO_KERNEL SIZE_MAX

/* CUPTI's causes of a migration. */
enum umt_migration_cause { UMT_CAUSE_COHERENCE = 2, UMT_CAUSE_EVICTION = 4 };

struct umt_attribution {
    UMT_VEC(struct umt_moment) moments;
    UMT_VEC(struct umt_running) spans;
    struct umt_map launch_counts;  /* by kernel */
    struct umt_map other_launches; /* the set of those outside the phase, by kernel and number */
    uint64_t first_ns;
};

/* A record, or the part of it that falls in one allocation. */
struct umt_attributed {
    const struct umt_paging *record;
    const struct umt_alloc *alloc; /* NULL if none held the address */
    uint64_t address, bytes;       /* `bytes` is 0 for faults and throttling */
    size_t kernel;
    uint64_t time_ns;
    bool timed, first; /* `first` of its record's parts */
    struct umt_stats stats;
};

/* Takes in what matters of any event. `kernel` is the caller's number for the kernel of a launch
 * or a span. `in_phase` says whether work after this event counts. */
void umt_attribution_add(struct umt_attribution *attribution, const struct umt_event *event,
                         size_t kernel, bool in_phase);
/* Visits the records of the phase, in order of time. */
void umt_attribution_replay(struct umt_attribution *attribution,
                            void (*visit)(void *context, const struct umt_attributed *paging),
                            void *context);
void umt_attribution_free(struct umt_attribution *attribution);
