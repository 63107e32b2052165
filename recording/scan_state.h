/* scan_state.h: what a scan knows at one point of a recording.
 *
 * An observer sees what the scan sees, with addresses and ids resolved: exports and plots are built
 * that way, so they agree with the totals. With a phase, it sees only the work inside it. */
#pragma once

#include "recording/attribution.h"
#include "recording/elapsed.h"
#include "recording/live.h"
#include "recording/summary.h"
#include "recording/walk.h"

/* What a launch's pages come to in one run of an allocation's addresses. */
struct umt_page_sum {
    const struct umt_alloc *alloc; /* NULL ends a launch's */
    uint64_t bytes;
    struct umt_stats stats;
};

struct umt_scan {
    struct umt_summary *summary;
    struct umt_process *process;
    const struct umt_summary_options *options;
    struct umt_live live;
    UMT_VEC(size_t) objects, kernels; /* from the recording's ids to the summary's lists */
    uint64_t launches;                /* so far, whatever the phase */
    size_t kernel;                    /* of the latest launch */
    UMT_VEC(uint64_t) touched;  /* the allocations in whose pages it was; one may come again */
    uint64_t working_set_bytes; /* of the latest launch in the phase */

    struct umt_walk walk;
    struct umt_map touches; /* by live allocation: which of its pages kernels have touched */
    struct umt_gauge immovable;
    struct umt_elapsed elapsed;
    UMT_VEC(uint32_t) owners; /* each allocation's object: source lines may come after its free */
    struct umt_attribution attribution;
    umt_stretches stretches;
    /* These serve later launches with the same pages, until an allocation begins or ends. */
    UMT_VEC(struct umt_page_sum) page_sums;
    struct umt_map first_page_sum; /* by `pages_id` */
};

/* Any function may be NULL. Objects and kernels are indices into the summary's lists. */
struct umt_observer {
    void *context;
    /* Each event, once the scan has taken it in. */
    void (*event)(void *context, const struct umt_scan *scan, const struct umt_event *event);
    /* Each stretch of each page of a launch, with its part of the counts, before the launch. */
    void (*page)(void *context, const struct umt_scan *scan, const struct umt_stretch *stretch,
                 const struct umt_stats *stats);
    /* Each paging record, in order of time, after the last event. */
    void (*paging)(void *context, const struct umt_scan *scan, const struct umt_attributed *paging);
};

static inline struct umt_object_total *umt_scan_object(const struct umt_scan *scan,
                                                       const struct umt_alloc *alloc)
{
    return &scan->summary->objects.items[scan->objects.items[alloc->object]];
}
