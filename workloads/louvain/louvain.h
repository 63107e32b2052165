/* louvain.h: communities by the Louvain method, with each level refined on the way back down. */
#pragma once

#include "workloads/louvain/engine.h"

struct louvain_level {
    uint32_t vertices;
    uint64_t arcs;
    unsigned sweeps; /* those that refine included */
    double sweep_seconds, build_seconds;
    bool refined;
};

struct louvain_result {
    uint32_t *communities; /* by vertex, numbered in order of first member; the caller frees it */
    uint32_t count;
    struct louvain_level levels[MOST_LEVELS];
    unsigned level_count;
    double cluster_seconds; /* from the graph in the engine's memory to the communities there */
    uint64_t device_peak_bytes;
};

struct louvain_result louvain(const struct graph *graph, engine_maker *make_engine);
