/* strengths.h: for each edge that stayed, the largest p-value of all tests that the search made.
 *
 * The search asks only whether a test passes, so the tests of these edges are made again. A pair's
 * separating set tells at which level it went, and so who the neighbours were at each level. */
#pragma once

#include "workloads/pcstable/retest.h"

/* By arc of the graph, for the caller to free. */
double *pc_strengths(const struct pc_retest *retest);
