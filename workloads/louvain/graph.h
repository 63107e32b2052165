/* graph.h: an undirected graph in compressed sparse rows, on the host.
 *
 * An edge is two arcs, one in the row of each end. A row is sorted and has no repeats. Self loops
 * stand apart from the rows: a loop of weight w adds 2w to its vertex's strength. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/linkage.h"

UMT_BEGIN_C

/* Sums of weights are 32-bit integers (see engine.h), and every arc weighs at least 1. */
#define GRAPH_MOST_ARCS UINT64_C(4000000000)
#define GRAPH_MOST_VERTICES UINT64_C(2000000000)

struct graph {
    uint32_t vertices;
    uint64_t *offsets; /* vertices + 1 of them */
    uint32_t *targets;
    double *weights; /* by arc, positive. NULL: all are 1 */
    double *loops;   /* by vertex. NULL: there are none */
    uint64_t *ids;   /* by vertex, rising: the file's own numbers. NULL: they count from first_id */
    char **names;    /* by vertex, in byte order, and then NULL. NULL: vertices have numbers */
    uint32_t first_id;
};

struct edge {
    uint32_t from, to;
    double weight;
};

#define EDGE_BATCH 1024

/* Edges in numbered batches. `fill` is called twice for each, from any thread, and must give the
 * same both times. It returns how many edges it wrote. */
struct edge_source {
    size_t (*fill)(const void *context, uint64_t batch, struct edge edges[EDGE_BATCH]);
    const void *context;
    uint64_t batches;
    uint32_t vertices;
    bool weighted; /* repeats of an edge add up. Otherwise they are one edge of weight 1 */
};

/* The result depends neither on the order of the edges nor on the number of threads. */
struct graph graph_build(const struct edge_source *source);
void graph_free(struct graph *graph);
/* Zeroed, and in huge pages, which spare random accesses most of their TLB misses. */
void *graph_array(size_t count, size_t size);

void graph_drop_weights(struct graph *graph);
void graph_drop_loops(struct graph *graph);
uint64_t graph_count_loops(const struct graph *graph);
/* Of communities numbered below `count`. 0 for a graph without edges. */
double graph_modularity(const struct graph *graph, const uint32_t *communities, uint32_t count,
                        double resolution);

static inline uint64_t graph_arcs(const struct graph *graph)
{
    return graph->offsets[graph->vertices];
}

static inline double graph_weight(const struct graph *graph, uint64_t arc)
{
    return graph->weights ? graph->weights[arc] : 1;
}

static inline double graph_loop(const struct graph *graph, uint32_t vertex)
{
    return graph->loops ? graph->loops[vertex] : 0;
}

static inline uint64_t graph_id(const struct graph *graph, uint32_t vertex)
{
    return graph->ids ? graph->ids[vertex] : (uint64_t)graph->first_id + vertex;
}

UMT_END_C
