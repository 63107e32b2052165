/* engine.h: the steps of the Louvain method, as the CPU or the GPU takes them.
 *
 * An engine holds a stack of levels. Level 0 is the input, and each further level has a vertex for
 * each community of the one below. Every step works on the top level. Both engines give the same
 * result after every step; louvain.c decides which steps to take. */
#pragma once

#include "workloads/louvain/graph.h"
#include "workloads/louvain/rules.h"

UMT_BEGIN_C

#define MOST_LEVELS 64

/* A graph with integer weights. Self loops show only in the strengths, whose sum fits 32 bits. */
struct rows {
    uint32_t vertices;
    uint64_t *offsets;
    uint32_t *targets;
    uint32_t *weights; /* NULL: all are 1 */
    uint32_t *strengths;
};

struct engine {
    /* Stacks level 0, with each vertex in a community of its own. */
    void (*begin)(struct engine *engine);
    /* Lets every vertex move once, and returns the sum of their gains. */
    uint64_t (*sweep)(struct engine *engine, struct sweep sweep);
    /* Numbers the communities from 0 without gaps, in their present order, and counts them. */
    uint32_t (*renumber)(struct engine *engine);
    /* After renumber: the communities become parents, and each vertex a community of its own.
     * Until the next level, a vertex moves only within its parent; there, the parents are the
     * communities again. */
    void (*subdivide)(struct engine *engine);
    /* Splits each community into its connected parts, named by their first members. Unless
     * `goes_on` is set, the communities' strengths go stale, and only copy_out may follow. */
    void (*split_disconnected)(struct engine *engine, bool goes_on);
    /* After renumber: stacks the graph of the communities, and returns how many arcs it has. Unless
     * `keep` is set, the level below gives up its arcs, and cannot be swept again. */
    uint64_t (*contract)(struct engine *engine, bool keep);
    /* Takes off the top level, and hands its communities down to their members. */
    void (*expand)(struct engine *engine);
    void (*copy_out)(struct engine *engine, uint32_t *communities);
    /* With only level 0 left. */
    void (*destroy)(struct engine *engine);
    /* The most memory held on the GPU so far. */
    uint64_t peak_bytes;
};

/* `input` must outlive the engine. */
typedef struct engine *engine_maker(const struct rows *input);
engine_maker cpu_engine, gpu_engine;

UMT_END_C
