/* kernels.h: the launches. All pointers are to GPU memory, and nothing here waits. */
#pragma once

#include "workloads/common/gpu.h"

UMT_BEGIN_C
#include "workloads/pcstable/engine.h"

/* Candidates that a warp screens in one step. A slab's width is a multiple of it. */
#define PC_SLAB_UNIT 128
/* Wider slabs leave fewer passes over the surviving edges, but take more memory. */
#define PC_SLAB_ROWS 2048

/* A run of candidates for level 1's separators. By symmetry their rows of the matrix are all that
 * any edge needs of them, so one sweep over the slabs reads the matrix once, from start to end. */
struct pc_slab {
    uint32_t first, count;
    uint32_t width;
    const double *correlations; /* the candidates' rows */
    float *rounded;             /* their transpose, `width` a variable; NaN where no test is due */
};

/* Sets the band's correlations to the products over these observations, or adds those. */
void pc_launch_correlate(const struct pc_band *band, const double *standardized,
                         uint32_t observations, bool adds, cudaStream_t stream);

void pc_launch_test_unconditioned(const struct pc_band *band, struct pc_test test,
                                  cudaStream_t stream);
/* Fills slab->rounded and tests the band's remaining edges. Slabs must come in ascending order.
 * Reads no correlation left of the band's first row. */
void pc_launch_test_given_one(const struct pc_band *band, const struct pc_slab *slab,
                              const struct pc_screen *screen, cudaStream_t stream);

/* A centre's neighbourhood has a row for each neighbour: its correlations with all of them, and
 * then with the centre. This fills each `step`th place of an arc's row, from `first` on. */
PC_SHARED void pc_gather_row(const struct pc_arc *arc, const double *correlations,
                             uint32_t variables, double *neighbourhoods, uint32_t first,
                             uint32_t step)
{
    const struct pc_arc own = *arc, *siblings = arc - own.position;
    const double *from = correlations + (size_t)own.neighbour * variables;
    double *to = neighbourhoods + own.neighbourhood + (size_t)own.position * (own.degree + 1);
    for (uint32_t other = first; other <= own.degree; other += step)
        to[other] = from[other < own.degree ? siblings[other].neighbour : own.centre];
}

void pc_launch_gather(const struct pc_level *level, const double *correlations, uint32_t variables,
                      double *neighbourhoods, cudaStream_t stream);
void pc_launch_test_given_sets(const struct pc_level *level, const double *neighbourhoods,
                               cudaStream_t stream);

UMT_END_C
