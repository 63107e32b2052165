/* graph.h: a skeleton as lists of neighbours. Each edge is two arcs, one from each end. */
#pragma once

#include "workloads/pcstable/band.h"

#define PC_NO_ARC SIZE_MAX

struct pc_graph {
    uint32_t variables;
    size_t *first_arc;    /* by variable, and one more for the end */
    uint32_t *neighbours; /* by arc; a variable's ascend */
};

/* From the adjacency of a band of all rows. */
struct pc_graph pc_graph_build(const struct pc_band *pairs);
/* Drops the edges that the adjacency has lost since, and returns the number that are left. */
uint64_t pc_graph_prune(struct pc_graph *graph, const struct pc_band *pairs);
/* Accepts a zeroed graph. */
void pc_graph_free(struct pc_graph *graph);

/* Or PC_NO_ARC. */
size_t pc_graph_arc(const struct pc_graph *graph, uint32_t from, uint32_t to);

static inline uint32_t pc_graph_degree(const struct pc_graph *graph, uint32_t variable)
{
    return (uint32_t)(graph->first_arc[variable + 1] - graph->first_arc[variable]);
}

#define pc_each_arc(arc, graph, from) \
    for (size_t arc = (graph)->first_arc[from]; arc < (graph)->first_arc[(from) + 1]; arc++)
