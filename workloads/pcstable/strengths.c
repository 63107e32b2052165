#include "workloads/pcstable/strengths.h"

#include <omp.h>

#include "support/numbers.h"
#include "support/progress.h"

#define STAYED UINT32_MAX
#define BATCH_EDGES 16 /* share one pass over the observations */

struct edge {
    uint32_t i, j;
    size_t arc;
};

static uint32_t last_level(const struct pc_skeleton *skeleton, uint32_t a, uint32_t b)
{
    uint32_t i = UMT_MIN(a, b), j = UMT_MAX(a, b);
    return pc_band_has_edge(&skeleton->pairs, i, j) ? STAYED
                                                    : pc_skeleton_separation(skeleton, i, j).size;
}

/* 0 for a test that was skipped, and for identical columns. */
static double p_value(const struct pc_retest *retest, uint32_t level, double partial)
{
    double root_freedom = sqrt((double)(retest->observations - level - 3));
    return partial < 1 ? erfc(root_freedom * atanh(partial) * M_SQRT1_2) : 0;
}

static void test_levels_0_and_1(const struct pc_retest *retest, const struct edge *edges,
                                size_t count, double *strengths)
{
    double adjacent = pc_test_at(retest->opts->alpha, retest->observations, 0).limit;
    double ij[BATCH_EDGES], least[BATCH_EDGES];
    for (size_t e = 0; e < count; e++) {
        ij[e] = pc_correlation(retest, edges[e].i, edges[e].j);
        least[e] = PC_DEPENDENT;
    }
    for (uint32_t k = 0; retest->skeleton->levels > 1 && k < retest->graph.variables; k++) {
        double ik = 0;
        for (size_t e = 0; e < count; e++) {
            if (!e || edges[e].i != edges[e - 1].i)
                ik = pc_correlation(retest, edges[e].i, k);
            double jk = pc_correlation(retest, edges[e].j, k);
            double left_i = 1 - ik * ik, left_j = 1 - jk * jk;
            if (fmax(fabs(ik), fabs(jk)) > adjacent && fmin(left_i, left_j) >= PC_LEAST_VARIANCE)
                least[e] = fmin(least[e], fabs(ij[e] - ik * jk) / sqrt(left_i * left_j));
        }
    }
    for (size_t e = 0; e < count; e++)
        strengths[edges[e].arc] =
            fmax(p_value(retest, 0, fabs(ij[e])), p_value(retest, 1, least[e]));
}

/* Over the sets of `level` among the places of `candidates`. */
static double least_partial(const struct pc_neighbourhood *around, const uint32_t *candidates,
                            uint32_t count, uint32_t level)
{
    uint32_t chosen[PC_DEEPEST_LEVEL], places[PC_DEEPEST_LEVEL];
    double least = PC_DEPENDENT;
    pc_subset_first(chosen, level);
    for (bool more = level <= count; more; more = pc_subset_next(chosen, level, count)) {
        for (uint32_t a = 0; a < level; a++)
            places[a] = candidates[chosen[a]];
        least = fmin(least, pc_neighbourhood_partial(around, places, level));
    }
    return least;
}

/* For the centre's arcs, given its own neighbours. */
static void test_deeper_levels(const struct pc_retest *retest, uint32_t centre, double *strengths)
{
    const struct pc_skeleton *skeleton = retest->skeleton;
    const struct pc_graph *graph = &retest->graph;
    UMT_VEC(uint32_t) members = {0};
    for (uint32_t k = 0; k < graph->variables; k++)
        if (k != centre && last_level(skeleton, centre, k) >= 2)
            umt_vec_push(&members, k);
    struct pc_neighbourhood around =
        pc_neighbourhood_of(retest, centre, members.items, members.count);
    uint32_t *candidates = umt_calloc(members.count, sizeof *candidates);
    pc_each_arc (arc, graph, centre) {
        uint32_t other = graph->neighbours[arc];
        pc_neighbourhood_set_other(&around, other);
        for (uint32_t level = 2; level < skeleton->levels; level++) {
            uint32_t count = 0;
            for (uint32_t place = 0; place < members.count; place++)
                if (members.items[place] != other &&
                    last_level(skeleton, centre, members.items[place]) >= level)
                    candidates[count++] = place;
            double partial = least_partial(&around, candidates, count, level);
            strengths[arc] = fmax(strengths[arc], p_value(retest, level, partial));
        }
    }
    free(candidates);
    free(around.matrix);
    umt_vec_free(&members);
}

double *pc_strengths(const struct pc_retest *retest)
{
    const struct pc_graph *graph = &retest->graph;
    double *strengths = umt_calloc(graph->first_arc[graph->variables], sizeof *strengths);
    UMT_VEC(struct edge) edges = {0};
    for (uint32_t i = 0; i < graph->variables; i++)
        pc_each_arc (arc, graph, i) {
            if (i < graph->neighbours[arc])
                umt_vec_push(&edges, (struct edge){i, graph->neighbours[arc], arc});
        }
    struct umt_progress bar = umt_progress_start("strengths");
#pragma omp parallel for schedule(dynamic)
    for (size_t first = 0; first < edges.count; first += BATCH_EDGES) {
        test_levels_0_and_1(retest, edges.items + first, UMT_MIN(edges.count - first, BATCH_EDGES),
                            strengths);
        if (omp_get_thread_num() == 0)
            umt_progress_update(&bar, 0.5 * (double)first / (double)edges.count);
    }
#pragma omp parallel for schedule(dynamic)
    for (uint32_t centre = 0; centre < graph->variables; centre++) {
        if (retest->skeleton->levels > 2 && pc_graph_degree(graph, centre))
            test_deeper_levels(retest, centre, strengths);
        if (omp_get_thread_num() == 0)
            umt_progress_update(&bar, 0.5 + 0.5 * centre / graph->variables);
    }
    umt_progress_finish(&bar);
    umt_vec_each (edge, &edges) {
        size_t back = pc_graph_arc(graph, edge->j, edge->i);
        strengths[edge->arc] = strengths[back] = fmax(strengths[edge->arc], strengths[back]);
    }
    umt_vec_free(&edges);
    return strengths;
}
