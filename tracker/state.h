/* state.h: what the parts of the tracker share; see tracker.h. */
#pragma once

#include "support/range_index.h"
#include "tracker/launch_cache.h"
#include "tracker/sites.h"
#include "tracker/timeline.h"

struct umt_allocation;
struct umt_claim;
struct umt_tracked_object;

struct umt_tracker {
    /* Set by the owner. */
    const struct umt_driver *cu;
    struct umt_mutex *mutex;       /* that every call holds; see locking.h */
    struct umt_context **current;  /* where the owner notes its holder's context */
    struct umt_timeline *timeline; /* NULL: nothing is recorded */
    bool follows_work;             /* launches and copies go to the timeline too */
    struct umt_sites *sites;
    enum umt_probe_mode probes;
    struct umt_counters_options counting;
    bool skips_repeats;          /* a launch that repeats a cached one runs without probes */
    unsigned compute_capability; /* of the first card in use */
    bool cards_differ;

    UMT_VEC(struct umt_context *) contexts;
    struct umt_names object_names, kernel_names, warnings;
    UMT_VEC(struct umt_tracked_object *) objects; /* by id */
    struct umt_range_index live;                  /* of struct umt_allocation */
    uint64_t allocation_count, live_bytes, live_host_placed_bytes, counter_bytes;
    uint64_t launch_id_count, kernel_count;
    struct umt_map modules;       /* by CUmodule or CUlibrary */
    void *latest_lasting_module;  /* whose image stays in memory */
    struct umt_map kernels;       /* by context and handle */
    struct umt_map graphs;        /* by CUgraphExec */
    struct umt_map graph_repeats; /* likewise; see graph_repeats.h */
    struct umt_map streams;       /* their numbers */
    struct umt_map series;        /* see sampling_decay.h */
    struct umt_launch_cache launch_cache;
    struct umt_claim *claims; /* oldest first */
};

/* Prints a warning and records it, once for each distinct text. */
void umt_tracker_warn(struct umt_tracker *tracker, const char *format, ...) UMT_PRINTF(2);
