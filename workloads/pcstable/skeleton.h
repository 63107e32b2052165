/* skeleton.h: PC-stable's adjacency search, level by level.
 *
 * Edge i-j goes at level l if a set of l neighbours of i, or of j, separates the two. Neighbours
 * are those at the start of the level, so the order of the tests decides nothing. */
#pragma once

#include "support/vec.h"
#include "workloads/pcstable/engine.h"

struct pc_search_opts {
    double alpha;
    uint64_t max_level;
    bool keeps_separations; /* they take 8 bytes a pair on the host */
};

struct pc_skeleton {
    /* All rows. A separator s below PC_NO_SEPARATOR stands for the set at larger_sets[-2 - s]. */
    struct pc_band pairs;
    UMT_VEC(uint32_t) larger_sets; /* each is its size, then its members */
    uint32_t levels;
    uint64_t edges_by_level[PC_DEEPEST_LEVEL + 1]; /* that were left after it */
    double seconds_by_level[PC_DEEPEST_LEVEL + 1];
};

struct pc_separation {
    uint32_t size; /* 0 for an edge, and for a pair that went at level 0 */
    const uint32_t *members;
    float p_value;
};

struct pc_test pc_test_at(double alpha, size_t observations, uint32_t level);

/* It uses all threads, so call it first, while they are still awake from reading the table. */
void pc_skeleton_reserve(struct pc_skeleton *skeleton, uint32_t variables,
                         const struct pc_search_opts *opts);
/* The engine has its correlations already. */
void pc_skeleton_search(struct pc_skeleton *skeleton, struct pc_engine *engine, size_t observations,
                        const struct pc_search_opts *opts);
void pc_skeleton_free(struct pc_skeleton *skeleton);

/* For i < j, if the search kept its separations. */
struct pc_separation pc_skeleton_separation(const struct pc_skeleton *skeleton, uint32_t i,
                                            uint32_t j);
