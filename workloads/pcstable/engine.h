/* engine.h: what makes the tests of a search: the CPU, or GPUs in one of two designs.
 *
 * skeleton.c calls the steps in the order below, and may stop after any level. When a step returns,
 * its results are on the host. Every engine gives the same results. A failure ends the process. */
#pragma once

#include "workloads/pcstable/band.h"

#define PC_MOST_GPUS 64
#define PC_NOT_SEPARATED (-1.0f) /* in place of a p-value */

/* An edge, seen from the end among whose other neighbours a separating set is sought. */
struct pc_arc {
    uint32_t centre, neighbour;
    uint32_t position, degree; /* of the neighbour among the centre's, and their number */
    uint64_t neighbourhood;    /* on a GPU: where the centre's correlations start */
};

/* A level from 2 on. */
struct pc_level {
    uint32_t size; /* of its sets */
    struct pc_test test;
    size_t arc_count;
    struct pc_arc *arcs; /* all of each centre whose degree is above `size`, in order */
    uint32_t *sets;      /* result, `size` an arc: its first separating set, in order of subsets */
    float *p_values;     /* result, one an arc: that set's, or PC_NOT_SEPARATED */
};

struct pc_engine {
    /* `standardized` has a row for each observation; each column has mean 0 and length 1 or 0. */
    void (*correlate)(struct pc_engine *engine, const double *standardized, size_t observations);
    /* These two fill `results`, which is all rows, has no correlations, and may lack separators
     * and p-values. A separator is the lowest-numbered one. */
    void (*test_unconditioned)(struct pc_engine *engine, struct pc_test test,
                               const struct pc_band *results);
    void (*test_given_one)(struct pc_engine *engine, const struct pc_screen *screen,
                           const struct pc_band *results);
    void (*test_given_sets)(struct pc_engine *engine, struct pc_level *level);
    /* Frees the engine, and returns the most bytes that its arrays took on one card. */
    uint64_t (*close)(struct pc_engine *engine);
};

struct pc_gpus {
    int cards[PC_MOST_GPUS]; /* one worker each; a card may stand more than once */
    size_t count;
};

struct pc_engine *pc_cpu_engine(uint32_t variables);
/* The arrays stay whole, in device or managed memory. */
struct pc_engine *pc_resident_engine(uint32_t variables, const struct pc_gpus *gpus);
/* The arrays stay on the host, and blocks pass through `budget` bytes a card; 0 is what is free. */
struct pc_engine *pc_explicit_engine(uint32_t variables, const struct pc_gpus *gpus,
                                     uint64_t budget, bool keeps_separations);
/* Checks that the cards exist, and starts them, which takes too long to be timed. */
void pc_gpus_start(const struct pc_gpus *gpus);
