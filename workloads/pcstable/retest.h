/* retest.h: tests on the host after the search, for strengths and for orientation.
 *
 * The correlations may have lain on a GPU only, so those that are needed are computed again. */
#pragma once

#include "workloads/pcstable/graph.h"
#include "workloads/pcstable/skeleton.h"
#include "workloads/table/table.h"

struct pc_retest {
    const struct pc_skeleton *skeleton; /* which kept its separations */
    const struct pc_search_opts *opts;
    struct pc_graph graph;
    size_t observations;
    double *columns; /* the standardized observations, by variable */
    double *known;   /* correlations by pair, 0 until asked for. NULL for many variables */
};

struct pc_retest pc_retest_start(const struct pc_skeleton *skeleton,
                                 const struct pc_search_opts *opts,
                                 const struct umt_table *standardized);
void pc_retest_free(struct pc_retest *retest);

double pc_correlation(const struct pc_retest *retest, uint32_t a, uint32_t b);

/* The correlations among a centre, some of its neighbours, and one other variable. */
struct pc_neighbourhood {
    const struct pc_retest *retest;
    uint32_t centre, count;
    const uint32_t *members;
    double *matrix; /* the members, then the centre, then the other */
};

/* The caller frees `matrix`. */
struct pc_neighbourhood pc_neighbourhood_of(const struct pc_retest *retest, uint32_t centre,
                                            const uint32_t *members, uint32_t count);
void pc_neighbourhood_set_other(struct pc_neighbourhood *around, uint32_t other);
/* Of the centre and the other, without its sign, given the members at these places. */
double pc_neighbourhood_partial(const struct pc_neighbourhood *around, const uint32_t *places,
                                uint32_t size);

/* Goes on from pc_subset_first, at any size. False past the last subset. */
static inline bool pc_subset_next(uint32_t *members, uint32_t size, uint32_t universe)
{
    return size > 1 ? pc_subset_advance(members, size, universe, 1) : size && ++*members < universe;
}
