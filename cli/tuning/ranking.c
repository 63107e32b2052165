#include "cli/tuning/ranking.h"

#include <math.h>

#include "cli/common/backends.h"
#include "cli/common/terminal.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

/* A trial this many times slower than the plain run has made its point. */
enum { MOST_SLOWDOWN = 20 };
/* A run this many times slower than predicted shows that the model misses something. */
enum { MOST_ERROR = 2 };
/* An object below this share of the peak frees too little to be worth a run. */
enum { SMALL_SHARE_OF_PEAK = 100 };

struct ranked {
    const struct umt_object_total *object;
    double cost_seconds; /* of having it on the host; infinite if it was not tried */
    const char *source;
};
typedef UMT_VEC(struct ranked) ranking;

static uint64_t bytes_of(const struct ranked *entry)
{
    return UMT_MAX(entry->object->usage.bytes.peak, 1);
}

static int largest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (bytes_of(a) != bytes_of(b))
        return bytes_of(a) > bytes_of(b) ? -1 : 1;
    return a->object < b->object ? -1 : 1;
}

static int hottest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    double a_heat = a->cost_seconds / (double)bytes_of(a);
    double b_heat = b->cost_seconds / (double)bytes_of(b);
    return a_heat != b_heat ? (a_heat > b_heat ? -1 : 1) : -largest_first(left, right);
}

/* All that a plan holds beside its rules. */
static struct umt_plan without_rules(const struct umt_plan *plan)
{
    struct umt_plan view = *plan, copy = {0};
    view.rules.count = 0;
    view.device_bytes = 0;
    umt_plan_append(&copy, &view);
    return copy;
}

static double predicted_seconds(struct umt_scenario scenario, const struct umt_plan *plan)
{
    scenario.backend = UMT_DEFAULT_RECORD_BACKEND;
    return umt_seconds_within(&scenario, plan, umt_trace_peak_bytes(scenario.trace));
}

static double measured_cost(struct umt_trials *trials, const struct umt_plan *plan,
                            const char *name)
{
    double plain_seconds = trials->plain.summary.totals.seconds;
    struct umt_request request = umt_runner_request(&trials->runner);
    request.plan = plan;
    char *label = umt_format("%s on the host", name);
    struct umt_measurement run =
        umt_trials_measure(trials, request, label, MOST_SLOWDOWN * plain_seconds);
    free(label);
    if (run.status < UMT_RUN_STOPPED || run.share_done == 0)
        return INFINITY;
    double seconds = run.status == UMT_RUN_STOPPED ? run.seconds / run.share_done : run.seconds;
    umt_note("trial: %s on the host takes %s%s", name, run.status == UMT_RUN_STOPPED ? "over " : "",
             umt_duration_label(run.seconds).text);
    return fmax(seconds - plain_seconds, 0);
}

struct trial_scope {
    bool of_traced_objects; /* as well as of those that untraced kernels point to */
    size_t most_trials;
    size_t place; /* of their plan among the finalists */
};

/* Returns the number of trials. */
static size_t find_costs(struct umt_trials *trials, const struct umt_choice *best,
                         struct trial_scope scope, ranking *objects)
{
    const struct umt_scenario *scenario = &best->prediction.scenario;
    uint64_t small_bytes = trials->probed.summary.totals.peak_bytes / SMALL_SHARE_OF_PEAK;
    struct umt_plan plan = without_rules(&best->plan);
    double fitting_seconds = predicted_seconds(*scenario, &plan);
    size_t runs = 0;
    umt_vec_each (entry, objects) {
        const char *name = entry->object->usage.name;
        bool is_tried =
            (entry->object->guessed || scope.of_traced_objects) && runs < scope.most_trials;
        if (bytes_of(entry) < small_bytes || umt_interrupt || (entry->object->guessed && !is_tried))
            continue;
        char *pattern = umt_pattern_literal(name);
        umt_vec_push(&plan.rules, (struct umt_rule){.policy = UMT_POLICY_HOST, .pattern = pattern});
        runs += is_tried;
        entry->source = is_tried ? "measured" : "predicted";
        entry->cost_seconds = is_tried
                                  ? measured_cost(trials, &plan, name)
                                  : fmax(predicted_seconds(*scenario, &plan) - fitting_seconds, 0);
        plan.rules.count = 0;
        free(pattern);
    }
    umt_plan_free(&plan);
    return runs;
}

/* Every object asks for the device, and the placer leaves the coldest what remains. */
static struct umt_plan plan_from(const ranking *objects)
{
    struct umt_plan plan = {0};
    umt_vec_each (entry, objects) {
        struct umt_rule rule = {.policy = UMT_POLICY_DEVICE,
                                .pattern = umt_pattern_literal(entry->object->usage.name)};
        if (isfinite(entry->cost_seconds))
            rule.reason = umt_format("on the host it costs %s (%s)",
                                     umt_duration_label(entry->cost_seconds).text, entry->source);
        else
            rule.reason = umt_strdup("kept here without a trial");
        umt_vec_push(&plan.rules, rule);
    }
    return plan;
}

/* Returns whether that added a finalist. */
static bool rank(struct umt_trials *trials, struct umt_confirmation *confirmation,
                 struct trial_scope scope)
{
    struct umt_tuning *tuning = confirmation->finalists.items[0].tuning;
    ranking objects = {0};
    umt_vec_each (object, &trials->probed.summary.objects)
        if (object->kind == UMT_MEMORY_DEVICE && !object->exported)
            umt_vec_push(&objects, (struct ranked){object, INFINITY, NULL});
    umt_vec_sort(&objects, largest_first);
    bool is_added =
        find_costs(trials, &tuning->choices.items[0], scope, &objects) && !umt_interrupt;
    umt_vec_sort(&objects, hottest_first);
    if (is_added)
        is_added = umt_confirmation_insert(confirmation, scope.place, tuning,
                                           "objects ranked by trials", plan_from(&objects));
    umt_vec_free(&objects);
    return is_added;
}

static bool is_short_of_memory(const struct umt_scenario *scenario)
{
    return scenario->budget_bytes < umt_trace_peak_bytes(scenario->trace);
}

bool umt_rank_untraced(struct umt_trials *trials, struct umt_confirmation *confirmation)
{
    const struct umt_scenario *scenario =
        &confirmation->finalists.items[0].tuning->baseline.scenario;
    if (trials->probed.summary.traced_share >= UMT_LEAST_TRACED_SHARE ||
        !is_short_of_memory(scenario))
        return false;
    if (umt_backend_traits(scenario->backend)->needs_managed_memory) {
        umt_warn(
            "most kernel time is untraced; --backend pinned ranks such objects by real trials");
        return false;
    }
    umt_note("under %.0f%% of kernel time is traced, so real trials rank the untraced objects",
             100 * UMT_LEAST_TRACED_SHARE);
    return rank(trials, confirmation, (struct trial_scope){.most_trials = UMT_MOST_RANKING_RUNS});
}

void umt_rank_mispredicted(struct umt_trials *trials, struct umt_confirmation *confirmation)
{
    const struct umt_finalist *first = &confirmation->finalists.items[0];
    const struct umt_scenario *scenario = &first->tuning->baseline.scenario;
    if (umt_interrupt || umt_backend_traits(scenario->backend)->needs_managed_memory ||
        !is_short_of_memory(scenario))
        return;
    double error = first->run.seconds / umt_finalist_choice(first)->prediction.total.seconds;
    if (error <= MOST_ERROR)
        return;
    umt_note(
        "the first plan took %.1f times its prediction, so real trials rank the largest objects",
        error);
    struct trial_scope scope = {.of_traced_objects = true,
                                .most_trials = UMT_MOST_RANKING_RUNS - 1,
                                .place = confirmation->finalists.count};
    if (rank(trials, confirmation, scope))
        umt_confirm(trials, confirmation);
}
