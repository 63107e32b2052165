#include "model/search/strategies.h"

#include <math.h>

#include "model/search/rules.h"
#include "support/size.h"
#include "support/text.h"

/* Up to this many groups, every set of them is tried. Past it, each of the largest few is tried
 * alone, and so are all but it. */
#define MOST_GROUPS_FOR_ALL_SETS 5
#define MOST_GROUPS_ALONE 12
/* The work that a search may spend. The unit is the replay of one use. */
#define MOST_WORK 3e8
#define WORK_OF_AN_OPERATION 30
#define WORK_OF_A_BLOCK 8
#define WORK_OF_AN_ALLOCATION 500

/* Shared blocks and rounded shares can take a little more than the packing counts. */
static const unsigned spare_blocks[] = {0, 1, 2, 4, 8, 16};

static double try_packing(struct umt_candidates *candidates, const struct umt_knapsack *knapsack,
                          const char *label, uint64_t spare_bytes, bool excludes_small)
{
    const struct umt_scenario *scenario = candidates->scenario;
    uint64_t budget = scenario->budget_bytes / scenario->trace->sharers;
    struct umt_packing packing = {
        .budget_bytes = (double)umt_round_down(budget, UMT_BLOCK_BYTES) - (double)spare_bytes,
        .fills_up = umt_backend_traits(scenario->backend)->has_hard_budget,
        .excludes_small = excludes_small,
    };
    struct umt_plan plan = {0};
    umt_rules_add_packed(&plan, scenario->trace, knapsack, &packing);
    return umt_candidates_try(candidates, label, &plan);
}

void umt_try_hottest_ranges(struct umt_candidates *candidates)
{
    double least = INFINITY;
    for (size_t i = 0; i < UMT_COUNT(spare_blocks) && !umt_candidates_exhausted(candidates); i++) {
        uint64_t spare_bytes = spare_blocks[i] * UMT_BLOCK_BYTES;
        char *label = umt_format(i ? "hottest ranges, %s spare" : "hottest ranges",
                                 umt_size_label(spare_bytes).text);
        double seconds = try_packing(candidates, &candidates->knapsack, label, spare_bytes, false);
        if (seconds < least) {
            least = seconds;
            candidates->spare_bytes = spare_bytes;
        }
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
        try_packing(candidates, &candidates->knapsack, "hottest ranges of large objects", 0, true);
}

void umt_try_other_guesses(struct umt_candidates *candidates)
{
    static const char *const labels[] = {
        [UMT_GUESS_LEAST] = "hottest ranges, if untraced kernels read little",
        [UMT_GUESS_MOST] = "hottest ranges, if untraced kernels read much",
    };
    struct umt_scenario scenario = *candidates->scenario;
    for (scenario.guess = UMT_GUESS_LEAST; scenario.guess <= UMT_GUESS_MOST; scenario.guess++) {
        if (!scenario.trace->has_untraced || umt_candidates_exhausted(candidates))
            return;
        struct umt_knapsack knapsack;
        umt_knapsack_build(&knapsack, &scenario);
        try_packing(candidates, &knapsack, labels[scenario.guess], candidates->spare_bytes, false);
        umt_knapsack_free(&knapsack);
    }
}

uint64_t umt_packing_count(void)
{
    return UMT_COUNT(spare_blocks) + 4;
}

/* Where a launch reads one array and writes another, PCIe carries both at once if the same part of
 * each lies on the host. */
static void try_spread(struct umt_candidates *candidates)
{
    if (umt_candidates_exhausted(candidates))
        return;
    struct umt_knapsack knapsack;
    umt_knapsack_build(&knapsack, candidates->scenario);
    umt_knapsack_tilt(&knapsack);
    try_packing(candidates, &knapsack, "hottest ranges, spread over objects",
                candidates->spare_bytes, false);
    umt_knapsack_free(&knapsack);
}

void umt_try_packings(struct umt_candidates *candidates)
{
    umt_try_hottest_ranges(candidates);
    try_without_small(candidates);
    try_spread(candidates);
    umt_try_other_guesses(candidates);
}

void umt_try_start(struct umt_candidates *candidates, const char *label, double fixed_share)
{
    const struct umt_scenario *scenario = candidates->scenario;
    if (umt_candidates_exhausted(candidates))
        return;
    double budget =
        (double)umt_round_down(scenario->budget_bytes / scenario->trace->sharers, UMT_BLOCK_BYTES);
    struct umt_packing packing = {.budget_bytes = budget - (double)candidates->spare_bytes,
                                  .is_start = true,
                                  .fixed_bytes = fixed_share * budget};
    struct umt_plan plan = {0};
    umt_rules_add_packed(&plan, scenario->trace, &candidates->knapsack, &packing);
    umt_candidates_try(candidates, label, &plan);
}

void umt_try_configs(struct umt_candidates *candidates)
{
    for (size_t i = 0; umt_config_name(i); i++) {
        struct umt_plan plan = {0};
        umt_plan_add_config(&plan, umt_config_name(i), NULL);
        bool applies = !plan.rules.count;
        umt_vec_each (rule, &plan.rules)
            applies = applies || umt_trace_matches(candidates->scenario->trace, rule);
        if (applies)
            umt_candidates_try_simple(candidates, umt_config_name(i), &plan);
        umt_plan_free(&plan);
    }
}

struct group_size {
    size_t group;
    uint64_t bytes;
};

static int largest_first(const void *left, const void *right)
{
    const struct group_size *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->group > b->group) - (a->group < b->group);
}

static struct group_size *groups_by_size(const struct umt_trace *trace)
{
    struct group_size *sizes = umt_calloc(trace->group_names.count, sizeof *sizes);
    umt_vec_each (object, &trace->objects) {
        sizes[object->group].group = object->group;
        sizes[object->group].bytes += object->bytes;
    }
    qsort(sizes, trace->group_names.count, sizeof *sizes, largest_first);
    return sizes;
}

static size_t set_count(size_t groups)
{
    if (groups <= MOST_GROUPS_FOR_ALL_SETS)
        return ((size_t)1 << groups) - 1;
    return 2 * UMT_MIN(groups, MOST_GROUPS_ALONE);
}

static void try_group_set(struct umt_candidates *candidates, const struct group_size *sizes,
                          size_t set, enum umt_policy policy)
{
    const struct umt_names *groups = &candidates->scenario->trace->group_names;
    bool is_any_set = groups->count <= MOST_GROUPS_FOR_ALL_SETS, is_rest = !is_any_set && set % 2;
    size_t alone = is_any_set ? 0 : sizes[set / 2].group;
    struct umt_plan plan = {0};
    struct umt_text label = {0};
    for (size_t group = 0; group < groups->count; group++) {
        if (is_any_set ? !((set + 1) >> group & 1) : (group == alone) == is_rest)
            continue;
        umt_rules_add(&plan, policy, groups->names[group], NULL)->is_group = true;
        if (!is_rest)
            umt_text_printf(&label, "%s%s", label.length ? ", " : "", groups->names[group]);
    }
    if (is_rest)
        umt_text_printf(&label, "all but %s", groups->names[alone]);
    umt_text_printf(&label, " on the %s", umt_policy_name(policy));
    umt_candidates_try_simple(candidates, label.chars, &plan);
    umt_text_free(&label);
}

void umt_try_group_sets(struct umt_candidates *candidates)
{
    const struct umt_trace *trace = candidates->scenario->trace;
    struct group_size *sizes = groups_by_size(trace);
    for (size_t set = 0; set < set_count(trace->group_names.count); set++) {
        try_group_set(candidates, sizes, set, UMT_POLICY_HOST);
        try_group_set(candidates, sizes, set, UMT_POLICY_DEVICE);
    }
    free(sizes);
}

uint64_t umt_group_set_count(const struct umt_trace *trace)
{
    return 2 * set_count(trace->group_names.count);
}

void umt_try_all_on_host(struct umt_candidates *candidates)
{
    struct umt_plan plan = {0};
    umt_plan_add_policy(&plan, "*=host", NULL);
    umt_candidates_try_simple(candidates, "everything on the host", &plan);
}

double umt_replay_work(const struct umt_trace *trace)
{
    double work = 1;
    umt_vec_each (op, &trace->ops)
        work += (double)(WORK_OF_AN_OPERATION + op->use_count + op->visit_count);
    umt_vec_each (allocation, &trace->allocations)
        work +=
            WORK_OF_AN_ALLOCATION + WORK_OF_A_BLOCK * (double)umt_block_count(allocation->bytes);
    return work;
}

void umt_allow_plans(struct umt_candidates *candidates, uint64_t least, uint64_t wanted,
                     double effort)
{
    double affordable = MOST_WORK / effort / umt_replay_work(candidates->scenario->trace);
    candidates->most_tried = UMT_MAX(least, (uint64_t)fmin((double)wanted, affordable));
    candidates->is_rationed = candidates->most_tried < wanted;
}
