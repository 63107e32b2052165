/* candidates.h: the plans that a search has tried, of which it keeps the best few. */
#pragma once

#include "model/search.h"
#include "model/search/knapsack_items.h"
#include "support/progress.h"

struct umt_candidates {
    const struct umt_scenario *scenario;
    const struct umt_search_options *options;
    struct umt_tuning *tuning;
    struct umt_knapsack knapsack;
    struct umt_progress bar;
    uint64_t most_candidates;
};

/* No more plans will be tried: the search was stopped, or has done its share of work. */
bool umt_candidates_exhausted(const struct umt_candidates *candidates);
/* Completes, predicts and takes over a plan that holds rules alone. Returns its seconds, or
 * infinity if it is not allowed or no more are tried. */
double umt_candidates_try(struct umt_candidates *candidates, const char *label,
                          struct umt_plan *plan);

/* Tries policies for groups and objects, around a packing of the rest. For `managed`. */
void umt_local_search(struct umt_candidates *candidates);
