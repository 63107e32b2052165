#include "workloads/pcstable/graph.h"

#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"

struct pc_graph pc_graph_build(const struct pc_band *pairs)
{
    uint32_t variables = pairs->variables;
    /* Counts stand two places up. Their sums are then cursors one place up, and end as offsets. */
    size_t *offsets = umt_calloc((size_t)variables + 2, sizeof *offsets);
    for (uint32_t i = 0; i < variables; i++)
        pc_each_edge (j, pairs, i) {
            offsets[i + 2]++;
            offsets[j + 2]++;
        }
    for (uint32_t i = 0; i < variables; i++)
        offsets[i + 2] += offsets[i + 1];
    uint32_t *neighbours = umt_calloc(offsets[variables + 1], sizeof *neighbours);
    for (uint32_t i = 0; i < variables; i++)
        pc_each_edge (j, pairs, i) {
            neighbours[offsets[i + 1]++] = j;
            neighbours[offsets[j + 1]++] = i;
        }
    return (struct pc_graph){variables, offsets, neighbours};
}

uint64_t pc_graph_prune(struct pc_graph *graph, const struct pc_band *pairs)
{
    size_t kept = 0, arc = 0;
    for (uint32_t from = 0; from < graph->variables; from++) {
        for (; arc < graph->first_arc[from + 1]; arc++) {
            uint32_t to = graph->neighbours[arc];
            if (pc_band_has_edge(pairs, UMT_MIN(from, to), UMT_MAX(from, to)))
                graph->neighbours[kept++] = to;
        }
        graph->first_arc[from + 1] = kept;
    }
    return kept / 2;
}

void pc_graph_free(struct pc_graph *graph)
{
    free(graph->first_arc);
    free(graph->neighbours);
}

static int compare_variables(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

size_t pc_graph_arc(const struct pc_graph *graph, uint32_t from, uint32_t to)
{
    const uint32_t *found = bsearch(&to, graph->neighbours + graph->first_arc[from],
                                    pc_graph_degree(graph, from), sizeof to, compare_variables);
    return found ? (size_t)(found - graph->neighbours) : PC_NO_ARC;
}
