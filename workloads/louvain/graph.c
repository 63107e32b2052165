#include "workloads/louvain/graph.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "workloads/common/names.h"

void *graph_array(size_t count, size_t size)
{
    char *array = umt_calloc(count, size);
    size_t skip = -(uintptr_t)array % UMT_BLOCK_BYTES;
    if (count * size > skip + UMT_BLOCK_BYTES)
        madvise(array + skip, count * size - skip, MADV_HUGEPAGE);
    return array;
}

void graph_free(struct graph *graph)
{
    free(graph->offsets);
    free(graph->targets);
    free(graph->weights);
    free(graph->loops);
    free(graph->ids);
    umt_name_list_free(graph->names);
    *graph = (struct graph){0};
}

void graph_drop_weights(struct graph *graph)
{
    free(graph->weights);
    graph->weights = NULL;
    for (uint32_t vertex = 0; graph->loops && vertex < graph->vertices; vertex++)
        graph->loops[vertex] = graph->loops[vertex] > 0;
}

void graph_drop_loops(struct graph *graph)
{
    free(graph->loops);
    graph->loops = NULL;
}

uint64_t graph_count_loops(const struct graph *graph)
{
    if (!graph->loops)
        return 0;
    uint64_t count = 0;
#pragma omp parallel for reduction(+ : count)
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        count += graph->loops[vertex] > 0;
    return count;
}

struct vertex_weights {
    double all, inner;
};

static struct vertex_weights weigh_vertex(const struct graph *graph, const uint32_t *communities,
                                          uint32_t vertex)
{
    double loop = 2 * graph_loop(graph, vertex);
    struct vertex_weights sum = {loop, loop};
    for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++) {
        double weight = graph_weight(graph, arc);
        sum.all += weight;
        sum.inner += communities[graph->targets[arc]] == communities[vertex] ? weight : 0;
    }
    return sum;
}

/* Only the sums within a row are parallel, so that rounding is the same with any thread count. */
double graph_modularity(const struct graph *graph, const uint32_t *communities, uint32_t count,
                        double resolution)
{
    struct vertex_weights *sums = graph_array(graph->vertices, sizeof *sums);
#pragma omp parallel for schedule(dynamic, 4096)
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        sums[vertex] = weigh_vertex(graph, communities, vertex);

    double *totals = umt_calloc(count, sizeof *totals), all = 0, inner = 0;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        totals[communities[vertex]] += sums[vertex].all;
        all += sums[vertex].all;
        inner += sums[vertex].inner;
    }
    double modularity = all > 0 ? inner / all : 0;
    for (uint32_t community = 0; all > 0 && community < count; community++)
        modularity -= resolution * (totals[community] / all) * (totals[community] / all);
    free(totals);
    free(sums);
    return modularity;
}
