/* strategies.h: families of plans that a back end's search may try. */
#pragma once

#include "model/search/candidates.h"

#define UMT_MOST_PLANS 300

/* Packings of the hottest ranges: with a few blocks to spare; without small allocations; and for
 * each end of what untraced kernels may do. */
void umt_try_hottest_ranges(struct umt_candidates *candidates);
void umt_try_without_small(struct umt_candidates *candidates);
void umt_try_other_guesses(struct umt_candidates *candidates);
/* The most plans that those three try. */
uint64_t umt_packing_count(void);
/* `device` rules for the hottest ranges in that share of the budget, and no rule for the rest. */
void umt_try_resident_share(struct umt_candidates *candidates, const char *label, double share);
/* Whole groups, on either side. */
void umt_try_group_sets(struct umt_candidates *candidates);
uint64_t umt_group_set_count(const struct umt_trace *trace);
/* This one always fits. */
void umt_try_all_on_host(struct umt_candidates *candidates);

/* The paper's configurations, but for those whose groups are all empty. */
void umt_try_configs(struct umt_candidates *candidates);
/* What one prediction costs. The unit is the replay of one use. */
double umt_replay_work(const struct umt_trace *trace);
/* UMT_MOST_PLANS, or fewer where the trace is long. */
uint64_t umt_affordable_plans(const struct umt_trace *trace);
