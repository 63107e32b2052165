/* kernels.h as plain loops, for the fake driver, whose device memory is host memory. Each reads
 * only what its kernel may, so an engine that uploads too little gets a wrong graph here too. */
#include <string.h>

#include "workloads/pcstable/kernels.h"

void pc_launch_correlate(const struct pc_band *band, const double *standardized,
                         uint32_t observations, bool adds, cudaStream_t stream)
{
    (void)stream;
    for (uint32_t i = band->first_row; i < band->first_row + band->rows; i++)
        for (uint32_t j = 0; j < band->variables; j++) {
            double *cell = pc_band_correlations(band, i) + j, sum = adds ? *cell : 0;
            for (size_t k = 0; k < observations; k++)
                sum = fma(standardized[k * band->variables + i],
                          standardized[k * band->variables + j], sum);
            *cell = sum;
        }
}

void pc_launch_test_unconditioned(const struct pc_band *band, struct pc_test test,
                                  cudaStream_t stream)
{
    (void)stream;
    memset(band->adjacency, 0, pc_band_words(band) * sizeof *band->adjacency);
    for (uint32_t i = band->first_row; i < band->first_row + band->rows; i++)
        for (uint32_t j = i + 1; j < band->variables; j++)
            if (fabs(pc_band_correlations(band, i)[j]) > test.limit)
                pc_band_adjacency(band, i)[j / PC_WORD_BITS] |= 1u << j % PC_WORD_BITS;
}

static void test_edge(const struct pc_band *band, const struct pc_slab *slab,
                      const struct pc_screen *screen, uint32_t i, uint32_t j)
{
    const double *exact_ij = pc_band_correlations(band, i) + j;
    for (uint32_t k = slab->first; k < slab->first + slab->count; k++) {
        const double *row = slab->correlations + (size_t)(k - slab->first) * band->variables;
        float ij = (float)*exact_ij, ik = (float)row[i], jk = (float)row[j];
        if (k == i || k == j || !pc_may_separate(screen, ij, ik, jk))
            continue;
        float partial = pc_settle(screen, ij, ik, jk, exact_ij, row + i, row + j);
        if (partial == PC_DEPENDENT)
            continue;
        pc_band_remove_edge(band, i, j);
        if (band->separators) {
            band->separators[pc_band_pair(band, i, j)] = (int32_t)k;
            band->p_values[pc_band_pair(band, i, j)] = pc_p_value(screen->test, partial);
        }
        return;
    }
}

void pc_launch_test_given_one(const struct pc_band *band, const struct pc_slab *slab,
                              const struct pc_screen *screen, cudaStream_t stream)
{
    (void)stream;
    for (uint32_t i = band->first_row; i < band->first_row + band->rows; i++)
        pc_each_edge (j, band, i) {
            test_edge(band, slab, screen, i, j);
        }
}

void pc_launch_gather(const struct pc_level *level, const double *correlations, uint32_t variables,
                      double *neighbourhoods, cudaStream_t stream)
{
    (void)stream;
    for (size_t arc = 0; arc < level->arc_count; arc++)
        pc_gather_row(level->arcs + arc, correlations, variables, neighbourhoods, 0, 1);
}

static float find_set(const struct pc_level *level, const struct pc_arc *arc,
                      const double *neighbourhoods, uint32_t *set)
{
    uint32_t members[PC_DEEPEST_LEVEL] = {0}, places[PC_DEEPEST_LEVEL];
    double factor[PC_FACTOR_ITEMS(PC_DEEPEST_LEVEL)], partial;
    pc_subset_first(members, level->size);
    do {
        for (uint32_t a = 0; a < level->size; a++) {
            places[a] = members[a] + (members[a] >= arc->position);
            set[a] = (arc - arc->position)[places[a]].neighbour;
        }
        partial = pc_partial_correlation(neighbourhoods + arc->neighbourhood, arc->degree + 1,
                                         arc->position, arc->degree, places, level->size, factor);
    } while (partial > level->test.limit &&
             pc_subset_advance(members, level->size, arc->degree - 1, 1));
    return partial > level->test.limit ? PC_NOT_SEPARATED : pc_p_value(level->test, partial);
}

void pc_launch_test_given_sets(const struct pc_level *level, const double *neighbourhoods,
                               cudaStream_t stream)
{
    (void)stream;
    for (size_t arc = 0; arc < level->arc_count; arc++)
        level->p_values[arc] =
            find_set(level, level->arcs + arc, neighbourhoods, level->sets + arc * level->size);
}
