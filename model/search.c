#include <math.h>

#include "model/search/bound.h"
#include "model/search/candidates.h"
#include "model/search/rules.h"
#include "support/size.h"
#include "support/text.h"

/* Up to this many groups, every set of them is tried; past it, each alone and all but each. */
#define MOST_GROUPS_FOR_ALL_SETS 5
/* What the search may spend: so many plans, or fewer if they would take more work than this. The
 * unit is the replay of one use. */
#define MOST_PLANS 300
#define MOST_WORK 3e8
#define WORK_OF_AN_OPERATION 30
#define WORK_OF_A_BLOCK 8
#define WORK_OF_AN_ALLOCATION 500

/* Shared blocks and rounded shares can take a little more than the packing counts. */
static const unsigned spare_blocks[] = {0, 1, 2, 4, 8, 16};

static void try_packing(struct umt_candidates *candidates, const char *label, uint64_t spare_bytes,
                        bool excludes_small)
{
    const struct umt_scenario *scenario = candidates->scenario;
    uint64_t budget = scenario->budget_bytes / scenario->trace->sharers;
    struct umt_packing packing = {
        .budget_bytes = (double)umt_round_down(budget, UMT_BLOCK_BYTES) - (double)spare_bytes,
        .fills_up = scenario->backend == UMT_BACKEND_PINNED,
        .excludes_small = excludes_small,
    };
    struct umt_plan plan = {0};
    umt_rules_add_packed(&plan, scenario->trace, &candidates->knapsack, &packing);
    umt_candidates_try(candidates, label, &plan);
}

static void try_hottest_ranges(struct umt_candidates *candidates)
{
    for (size_t i = 0; i < UMT_COUNT(spare_blocks) && !umt_candidates_exhausted(candidates); i++) {
        uint64_t spare_bytes = spare_blocks[i] * UMT_BLOCK_BYTES;
        char *label = umt_format(i ? "hottest ranges, %s spare" : "hottest ranges",
                                 umt_size_label(spare_bytes).text);
        try_packing(candidates, label, spare_bytes, false);
        free(label);
    }
}

/* The packing charges small allocations their bytes, but the first of them takes a whole block. */
static void try_without_small(struct umt_candidates *candidates)
{
    bool has_small = false;
    umt_vec_each (target, &candidates->knapsack.targets)
        has_small |= umt_target_is_small(target);
    if (has_small && !umt_candidates_exhausted(candidates))
        try_packing(candidates, "hottest ranges of large objects", 0, true);
}

static void try_simple(struct umt_candidates *candidates, const char *label, struct umt_plan *plan)
{
    struct umt_tuning *tuning = candidates->tuning;
    umt_vec_each (rule, &plan->rules) {
        free(rule->reason);
        rule->reason = umt_strdup("no finer placement is predicted to be faster");
    }
    double seconds = umt_candidates_try(candidates, label, plan);
    if (seconds < tuning->simple_seconds) {
        tuning->simple_seconds = seconds;
        snprintf(tuning->simple_label, sizeof tuning->simple_label, "%s", label);
    }
}

/* The paper's configurations, but for those whose groups are all empty. */
static void try_configs(struct umt_candidates *candidates)
{
    for (size_t i = 0; umt_config_name(i); i++) {
        struct umt_plan plan = {0};
        umt_plan_add_config(&plan, umt_config_name(i), NULL);
        bool applies = !plan.rules.count;
        umt_vec_each (rule, &plan.rules)
            applies = applies || umt_trace_matches(candidates->scenario->trace, rule);
        if (applies)
            try_simple(candidates, umt_config_name(i), &plan);
        umt_plan_free(&plan);
    }
}

static size_t set_count(size_t groups)
{
    return groups <= MOST_GROUPS_FOR_ALL_SETS ? ((size_t)1 << groups) - 1 : 2 * groups;
}

static bool is_in_set(size_t set, size_t group, size_t groups)
{
    if (groups <= MOST_GROUPS_FOR_ALL_SETS)
        return (set + 1) >> group & 1;
    return (set / 2 == group) != (set % 2);
}

static void try_group_set(struct umt_candidates *candidates, size_t set, enum umt_policy policy)
{
    const struct umt_names *groups = &candidates->scenario->trace->group_names;
    struct umt_plan plan = {0};
    struct umt_text label = {0};
    for (size_t group = 0; group < groups->count; group++)
        if (is_in_set(set, group, groups->count)) {
            umt_text_printf(&label, "%s%s", label.length ? ", " : "", groups->names[group]);
            umt_rules_add(&plan, policy, groups->names[group], NULL)->is_group = true;
        }
    umt_text_printf(&label, " on the %s", umt_policy_name(policy));
    try_simple(candidates, label.chars, &plan);
    umt_text_free(&label);
}

static void search_pinned(struct umt_candidates *candidates)
{
    size_t sets = set_count(candidates->scenario->trace->group_names.count);
    candidates->most_candidates = UMT_COUNT(spare_blocks) + 3 + 2 * sets;
    try_hottest_ranges(candidates);
    try_without_small(candidates);
    try_simple(candidates, "first come, first served", &(struct umt_plan){0});
    for (size_t set = 0; set < sets; set++) {
        try_group_set(candidates, set, UMT_POLICY_HOST);
        try_group_set(candidates, set, UMT_POLICY_DEVICE);
    }
    /* This one always fits, so the search ends with a plan. */
    struct umt_plan plan = {0};
    umt_plan_add_policy(&plan, "*=host", NULL);
    try_simple(candidates, "everything on the host", &plan);
}

static uint64_t affordable_plans(const struct umt_trace *trace)
{
    double work = 1;
    umt_vec_each (op, &trace->ops)
        work += (double)(WORK_OF_AN_OPERATION + op->use_count + op->visit_count);
    umt_vec_each (allocation, &trace->allocations)
        work +=
            WORK_OF_AN_ALLOCATION + WORK_OF_A_BLOCK * (double)umt_block_count(allocation->bytes);
    return (uint64_t)fmin(MOST_PLANS, MOST_WORK / work);
}

/* However long the trace, the paper's configurations and two packings are tried. */
static void search_managed(struct umt_candidates *candidates)
{
    struct umt_tuning *tuning = candidates->tuning;
    uint64_t plans = affordable_plans(candidates->scenario->trace), configs = 0;
    while (umt_config_name(configs))
        configs++;
    candidates->most_candidates = UMT_MAX(plans, configs);
    try_configs(candidates);
    candidates->most_candidates = UMT_MAX(plans, tuning->candidates + 2);
    try_hottest_ranges(candidates);
    umt_local_search(candidates);
    tuning->cut_short = plans < MOST_PLANS && tuning->candidates >= candidates->most_candidates;
}

bool umt_search(const struct umt_scenario *scenario, const struct umt_search_options *options,
                struct umt_tuning *tuning, struct umt_error *err)
{
    static const struct umt_search_options defaults;
    static const struct umt_plan no_plan;
    *tuning = (struct umt_tuning){.simple_seconds = INFINITY};
    struct umt_candidates candidates = {.scenario = scenario,
                                        .options = options ? options : &defaults,
                                        .tuning = tuning,
                                        .bar = umt_progress_start("searching")};
    if (!umt_predict(scenario, &no_plan, &tuning->baseline, err))
        return false;
    umt_knapsack_build(&candidates.knapsack, scenario);
    (scenario->backend == UMT_BACKEND_MANAGED ? search_managed : search_pinned)(&candidates);
    umt_knapsack_free(&candidates.knapsack);
    tuning->lower_bound_seconds = umt_lower_bound(scenario);
    umt_findings_collect(&tuning->findings, &tuning->baseline, &no_plan);
    umt_progress_finish(&candidates.bar);
    return true;
}
