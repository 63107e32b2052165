#include "model/curve.h"

#include <math.h>

#include "model/backends/table.h"
#include "model/predict.h"
#include "model/search/rules.h"
#include "model/search/strategies.h"

/* By the most work of one replay: how many equal steps to take, and how often to halve one. */
static const struct effort {
    double work;
    unsigned steps, halvings;
} efforts[] = {{1e6, 10, 4}, {4e6, 4, 3}, {1.5e7, 2, 2}, {INFINITY, 1, 1}};

static double seconds_when_packed(const struct umt_curve *curve,
                                  const struct umt_scenario *scenario)
{
    uint64_t budget = scenario->budget_bytes / scenario->trace->sharers;
    struct umt_packing packing = {.budget_bytes = (double)umt_round_down(budget, UMT_BLOCK_BYTES),
                                  .fills_up =
                                      umt_backend_traits(scenario->backend)->has_hard_budget};
    struct umt_plan plan = {0};
    umt_rules_add_packed(&plan, scenario->trace, &curve->knapsack, &packing);
    umt_rules_complete(&plan, umt_backend_model(scenario->backend), scenario, NULL);
    double seconds = umt_elapsed_seconds(scenario, &plan);
    umt_plan_free(&plan);
    return seconds;
}

static size_t place_of(const struct umt_curve *curve, uint64_t budget_bytes)
{
    size_t place = 0;
    while (place < curve->points.count && curve->points.items[place].budget_bytes < budget_bytes)
        place++;
    return place;
}

static void add_point(struct umt_curve *curve, uint64_t budget_bytes)
{
    size_t place = place_of(curve, budget_bytes);
    if (!budget_bytes ||
        (place < curve->points.count && curve->points.items[place].budget_bytes == budget_bytes))
        return;
    struct umt_scenario scenario = curve->scenario;
    scenario.budget_bytes = budget_bytes;
    double plain = umt_elapsed_seconds(&scenario, &(struct umt_plan){0});
    if (isinf(plain)) {
        curve->too_small_bytes = UMT_MAX(curve->too_small_bytes, budget_bytes);
        return;
    }
    bool needs_plan = budget_bytes < umt_trace_peak_bytes(scenario.trace) ||
                      !umt_backend_traits(scenario.backend)->has_hard_budget;
    double best = needs_plan ? fmin(plain, seconds_when_packed(curve, &scenario)) : plain;
    umt_vec_insert(&curve->points, place, (struct umt_curve_point){budget_bytes, plain, best});
}

void umt_curve_build(struct umt_curve *curve, const struct umt_scenario *scenario,
                     const struct umt_curve_point *known)
{
    const struct effort *effort = efforts;
    for (double work = umt_replay_work(scenario->trace); work > effort->work;)
        effort++;
    *curve = (struct umt_curve){.scenario = *scenario, .halvings = effort->halvings};
    umt_knapsack_build(&curve->knapsack, scenario);
    if (known)
        umt_vec_push(&curve->points, *known);
    uint64_t peak = umt_trace_peak_bytes(scenario->trace);
    add_point(curve, scenario->budget_bytes);
    add_point(curve, peak);
    for (unsigned step = 1; step < effort->steps; step++)
        add_point(curve, umt_round_down(peak / effort->steps * step, UMT_BLOCK_BYTES));
}

uint64_t umt_curve_least_budget(struct umt_curve *curve, double seconds)
{
    for (unsigned halvings = 0;; halvings++) {
        uint64_t slow = curve->too_small_bytes, fast = 0;
        umt_vec_each (point, &curve->points)
            if (!fast)
                *(point->seconds <= seconds ? &fast : &slow) = point->budget_bytes;
        uint64_t middle = umt_round_down((slow + fast) / 2, UMT_BLOCK_BYTES);
        if (!fast || middle <= slow || halvings == curve->halvings)
            return fast;
        add_point(curve, middle);
    }
}

double umt_curve_fitting_seconds(const struct umt_curve *curve)
{
    size_t place = place_of(curve, umt_trace_peak_bytes(curve->scenario.trace));
    return place < curve->points.count ? curve->points.items[place].seconds_without_plan : NAN;
}

void umt_curve_free(struct umt_curve *curve)
{
    umt_knapsack_free(&curve->knapsack);
    umt_vec_free(&curve->points);
}
