/* pending_event.h: an event that waits for the GPU before it can be written, and what completes it.
 */
#pragma once

#include "tracker/arrivals.h"
#include "tracker/context.h"
#include "tracker/launch_cache.h"

struct umt_graph_node {
    struct umt_event event;
    CUgraphNode handle; /* for all that a child graph holds, that graph's node */
    bool is_disabled;
    uint64_t launch_id; /* 0: no drain follows it */
    struct umt_probe_args args;
};

/* The launches and copies of an instantiated graph, in order. Shared by its replays. */
struct umt_graph_nodes {
    _Atomic unsigned references;
    UMT_VEC(struct umt_graph_node) list;
    bool may_differ; /* from replay to replay: not all are copies or repeatable kernels */
};

struct umt_pending_event {
    struct umt_event event; /* type 0: a probed launch that failed, whose counts are thrown away */
    struct umt_stopwatch watch;
    uint64_t launch_id;               /* 0: no counts will come */
    struct umt_cached_launch *cached; /* that it sets if it has an id, and else repeats */
    struct umt_graph_nodes *nodes;
    struct umt_cached_launch **cached_nodes; /* NULL, or one for each node, as `cached` */
    bool repeats_graph;                      /* it ran without probes, and repeats those */
    void *owned;                             /* what `event` points to */
    uint64_t finished_ns;                    /* when the GPU was first seen to be done with it */
};

typedef void umt_event_sink(void *receiver, const struct umt_event *event);

/* If the GPU is done with it, hands its events to the sink, frees what it holds and returns true.
 */
bool umt_pending_event_complete(struct umt_pending_event *pending, struct umt_arrivals *arrivals,
                                umt_event_sink *sink, void *receiver);
/* Takes its time and lets go of its context, if the GPU is done with it or `anyway`. Returns
 * whether it did. */
bool umt_pending_event_leave_context(struct umt_pending_event *pending,
                                     struct umt_arrivals *arrivals, bool anyway);
/* Frees what it holds. */
void umt_pending_event_release(const struct umt_pending_event *pending);
void umt_graph_nodes_release(struct umt_graph_nodes *nodes);
/* Then each launch has its own time, and the graph needs no event of its own. */
bool umt_graph_is_all_probed(const struct umt_graph_nodes *nodes);
