/* counters.h: the device memory that probes count into, and its draining. One for each context.
 *
 * Each stream's launches have counters of their own. Draining is stream-ordered work that can be
 * captured into a graph, and that leaves its results in host memory; no call here waits for the
 * program's work.
 * The caller makes the context current, and relaxes this thread's stream-capture mode.
 * umt_counters_poll belongs to one thread at a time; the other calls may come from any. */
#pragma once

#include "driver/driver.h"
#include "ptxrewrite/probe_args.h"
#include "tracker/counts.h"

struct umt_counters;

struct umt_counters_options {
    bool exact;
    uint64_t skip;
};

struct umt_counters *umt_counters_create(const struct umt_driver *cu,
                                         const struct umt_counters_options *options,
                                         struct umt_error *err);
void umt_counters_destroy(struct umt_counters *counters);

/* Tells of memory that kernels may touch. Other memory is counted too, while spare room lasts. */
void umt_counters_watch(struct umt_counters *counters, uint64_t address, uint64_t bytes);
/* Tells of a part of that memory, whose counts must not mix with its neighbours'. It calls no
 * driver function, and so needs no context. */
void umt_counters_keep_apart(struct umt_counters *counters, uint64_t address, uint64_t bytes);

/* Copies to the device and waits for that, on a stream that no work of the program's holds up. */
bool umt_counters_upload(struct umt_counters *counters, CUdeviceptr to, const void *from,
                         size_t bytes, struct umt_error *err);

/* An instrumented launch: begin, launch with `args` on that stream, and end, even if it failed. */
struct umt_counted_launch {
    uint64_t
        launch_id; /* the caller's; comes back in the result, once for each replay of a graph */
    CUstream stream;
    bool capturing;
    uint64_t threads;
    uint64_t series_index; /* see sampling_decay.h */
    bool may_repeat;       /* its counts could stand for later launches */
    /* Set by begin. */
    struct umt_probe_args args;
    bool thinned; /* it takes fewer samples than its series' first, so its own counts are rough */
};

void umt_counters_begin(struct umt_counters *counters, struct umt_counted_launch *launch);
bool umt_counters_end(struct umt_counters *counters, const struct umt_counted_launch *launch,
                      struct umt_error *err);
/* The end of a launch that is a node of a graph. NULL if the graph does not take it. */
CUgraphNode umt_counters_add_drain_node(struct umt_counters *counters,
                                        const struct umt_counted_launch *launch, CUgraph graph,
                                        CUgraphNode instrumented);

/* Takes one finished launch, if there is one. Results wait in bounded memory, so poll often. */
bool umt_counters_poll(struct umt_counters *counters, struct umt_counts *counts);

/* Whether there have been so many streams and graphs that counts may come out `mixed`. */
bool umt_counters_may_mix(struct umt_counters *counters);

uint32_t umt_counters_sample_rate(const struct umt_counters_options *options);
uint64_t umt_counters_device_bytes(struct umt_counters *counters);
/* Whether this is the name of a kernel that umt_counters_end launches. */
bool umt_counters_own_kernel(const char *name);
