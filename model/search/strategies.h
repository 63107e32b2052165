/* strategies.h: families of plans that a back end's search may try. */
#pragma once

#include "model/search/candidates.h"

/* Packings of the hottest ranges: with a few blocks to spare, and for each end of what untraced
 * kernels may do. */
void umt_try_hottest_ranges(struct umt_candidates *candidates);
void umt_try_other_guesses(struct umt_candidates *candidates);
/* Those, and two more: without small allocations, and with a like part of each object. */
void umt_try_packings(struct umt_candidates *candidates);
uint64_t umt_packing_count(void);
/* A packing from which data may move on, but for the hottest in that share of the budget. */
void umt_try_start(struct umt_candidates *candidates, const char *label, double fixed_share);
/* Whole groups, on either side. */
void umt_try_group_sets(struct umt_candidates *candidates);
uint64_t umt_group_set_count(const struct umt_trace *trace);
/* This one always fits. */
void umt_try_all_on_host(struct umt_candidates *candidates);

/* The paper's configurations, but for those whose groups are all empty. */
void umt_try_configs(struct umt_candidates *candidates);
/* What one prediction costs. The unit is the replay of one use. */
double umt_replay_work(const struct umt_trace *trace);
/* Lets the search try so many plans in all, or fewer where the trace is long, but `least` in any
 * case. `effort` is that of the back end's replay, against the cheapest. */
void umt_allow_plans(struct umt_candidates *candidates, uint64_t least, uint64_t wanted,
                     double effort);
