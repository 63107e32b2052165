/* ranks.h: the processes that share a search. Without MPI, or outside mpirun, there is one.
 *
 * Every rank reads the input and takes every greedy step; only the search is divided. Every rank
 * makes each of these calls. Rank 0 alone writes. */
#pragma once

#include "workloads/multihit/combination.h"

struct mh_ranks {
    uint32_t count, own;
    uint32_t own_on_node; /* among the ranks of this machine, to choose a card */
};

struct mh_ranks mh_ranks_join(void);
void mh_ranks_leave(void);

/* Each gives every rank the same result. */
void mh_ranks_merge(struct mh_best *best);
void mh_ranks_sum(double *values, uint32_t count);
void mh_ranks_copy_from_first(void *bytes, uint32_t count);
