/* contest.h: the plans that a search has tried, of which it keeps the best few. */
#pragma once

#include "model/lots.h"
#include "model/search.h"
#include "support/progress.h"

struct umt_contest {
    const struct umt_scenario *scenario;
    const struct umt_search_options *options;
    struct umt_tuning *tuning;
    struct umt_lots lots;
    struct umt_progress bar;
    uint64_t most_candidates;
};

/* No more plans will be tried: the search was stopped, or has done its share of work. */
bool umt_contest_is_over(const struct umt_contest *contest);
/* Completes, predicts and takes over a plan that holds rules alone. Returns its seconds, or
 * infinity if it is not allowed or the contest is over. */
double umt_contest_enter(struct umt_contest *contest, const char *label, struct umt_plan *plan);

/* Tries policies for groups and objects, around a packing of the rest. For `managed`. */
void umt_contest_descend(struct umt_contest *contest);
