/* louvain.h: connected communities, by a pass of the Louvain method and then passes of Leiden's.
 * Each pass refines its levels on the way back down. */
#pragma once

#include "workloads/louvain/engine.h"

struct louvain_options {
    double resolution;
    uint64_t passes; /* 0: as many as the graph's size makes cheap */
    bool hierarchy;
};

struct louvain_level {
    uint32_t vertices;
    uint64_t arcs;
    unsigned sweeps; /* those that refine included */
    double sweep_seconds, build_seconds;
    bool refined;
};

struct louvain_result {
    uint32_t *communities; /* by vertex, numbered in order of first member */
    uint32_t count;
    double modularity;
    /* If asked for: partitions like `communities`, each nested in the next and the last in that. */
    uint32_t *hierarchy[MOST_LEVELS];
    unsigned hierarchy_count;
    struct louvain_level levels[MOST_LEVELS]; /* of the last pass, but level 0 serves all */
    unsigned level_count, passes;
    double cluster_seconds; /* from the graph in the engine's memory to the communities there */
    uint64_t device_peak_bytes;
};

struct louvain_result louvain(const struct graph *graph, struct louvain_options options,
                              engine_maker *make_engine);
void louvain_result_free(struct louvain_result *result);
