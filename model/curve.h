/* curve.h: predicted time against the budget, and the least budget for a time.
 *
 * A search for each budget would take too long, so a point is the better of no plan and the hottest
 * ranges that fit. A long trace gets fewer points. */
#pragma once

#include "model/search/knapsack_items.h"

/* Elapsed seconds. */
struct umt_curve_point {
    uint64_t budget_bytes;
    double seconds_without_plan, seconds;
};

struct umt_curve {
    struct umt_scenario scenario;
    struct umt_knapsack knapsack;
    UMT_VEC(struct umt_curve_point) points; /* by budget, up to the peak; none that cannot run */
    uint64_t too_small_bytes;               /* the largest budget that was found not to run */
    unsigned halvings;
};

/* `known` is a point to keep, such as a search's; it may be NULL. */
void umt_curve_build(struct umt_curve *curve, const struct umt_scenario *scenario,
                     const struct umt_curve_point *known);
/* Adds points to narrow it down. 0 if no budget is that fast. */
uint64_t umt_curve_least_budget(struct umt_curve *curve, double seconds);
/* Without a plan, when all fits. */
double umt_curve_fitting_seconds(const struct umt_curve *curve);
void umt_curve_free(struct umt_curve *curve);
