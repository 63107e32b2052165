#include "model/search.h"

#include <math.h>

#include "model/backends/table.h"
#include "model/search/candidates.h"
#include "model/search/rules.h"
#include "support/text.h"

/* Two fixed placements that are predicted closer than this may well run in the other order. */
#define LEAST_GAIN 0.1
#define SAME_TIME 1e-3

/* Where the run without a plan moves data, its own prediction is the less sure one. */
static void drop_doubtful_gain(struct umt_tuning *tuning)
{
    const struct umt_prediction *none = &tuning->baseline;
    const struct umt_backend_traits *traits = umt_backend_traits(none->scenario.backend);
    if (!tuning->choices.count || !traits->has_hard_budget ||
        (traits->moves_data && none->total.evictions))
        return;
    double gain = 1 - tuning->choices.items[0].prediction.elapsed_seconds / none->elapsed_seconds;
    if (!(gain > SAME_TIME && gain < LEAST_GAIN))
        return;
    char *label = umt_format("%s; rules would gain under a tenth", traits->without_plan);
    if (umt_tuning_insert(tuning, 0, label, (struct umt_plan){0}))
        for (size_t i = tuning->choices.count; --i;)
            if (!strcmp(tuning->choices.items[i].label, traits->without_plan)) {
                umt_choice_free(&tuning->choices.items[i]);
                umt_vec_remove(&tuning->choices, i);
            }
    free(label);
}

bool umt_search(const struct umt_scenario *scenario, const struct umt_search_options *options,
                struct umt_tuning *tuning, struct umt_error *err)
{
    static const struct umt_search_options defaults;
    static const struct umt_plan no_plan;
    *tuning = (struct umt_tuning){0};
    struct umt_candidates candidates = {.model = umt_backend_model(scenario->backend),
                                        .scenario = scenario,
                                        .options = options ? options : &defaults,
                                        .baseline = &tuning->baseline,
                                        .bar = umt_progress_start("searching"),
                                        .simple_seconds = INFINITY,
                                        .simple_elapsed_seconds = INFINITY};
    if (!umt_predict(scenario, &no_plan, &tuning->baseline, err))
        return false;
    umt_knapsack_build(&candidates.knapsack, scenario);
    candidates.model->search(&candidates);
    umt_knapsack_free(&candidates.knapsack);
    tuning->choices = candidates.choices;
    drop_doubtful_gain(tuning);
    tuning->candidates = candidates.tried;
    tuning->cut_short = candidates.is_rationed && candidates.tried >= candidates.most_tried;
    tuning->simple_seconds = candidates.simple_seconds;
    tuning->simple_elapsed_seconds = candidates.simple_elapsed_seconds;
    snprintf(tuning->simple_label, sizeof tuning->simple_label, "%s", candidates.simple_label);
    tuning->lower_bound_seconds = candidates.model->lower_bound(scenario);
    umt_findings_collect(&tuning->findings, &tuning->baseline, &no_plan);
    umt_progress_finish(&candidates.bar);
    return true;
}

bool umt_tuning_insert(struct umt_tuning *tuning, size_t place, const char *label,
                       struct umt_plan plan)
{
    const struct umt_scenario *scenario = &tuning->baseline.scenario;
    struct umt_choice choice = {.label = umt_strdup(label), .plan = plan};
    umt_rules_complete(&choice.plan, umt_backend_model(scenario->backend), scenario,
                       &tuning->choices.items[0].plan);
    if (!umt_predict(scenario, &choice.plan, &choice.prediction, NULL)) {
        umt_choice_free(&choice);
        return false;
    }
    umt_vec_insert(&tuning->choices, place, choice);
    return true;
}

/* The policy evicts whatever a launch's pointers seem not to reach, so a wrong guess of their reach
 * misleads it at every launch. A fixed plan rests on the sum over all launches, which is far less
 * wrong. So moves must likely gain more than they could lose against what that plan promises. */
static bool moves_pay(const struct umt_prediction *moving, struct umt_prediction fixed)
{
    fixed.elapsed_by_guess[UMT_GUESS_FURTHEST] = fixed.elapsed_by_guess[UMT_GUESS_MOST];
    return fixed.elapsed_seconds >
           moving->elapsed_seconds * fmax(1 + 1e-9, umt_worst_ratio(moving, &fixed));
}

bool umt_tuning_is_better(const struct umt_tuning *tuning, const struct umt_tuning *other)
{
    const struct umt_prediction *ours = &tuning->choices.items[0].prediction;
    const struct umt_prediction *theirs = &other->choices.items[0].prediction;
    if (umt_backend_traits(ours->scenario.backend)->moves_data)
        return moves_pay(ours, *theirs);
    if (umt_backend_traits(theirs->scenario.backend)->moves_data)
        return !moves_pay(theirs, *ours);
    return ours->elapsed_seconds < theirs->elapsed_seconds;
}

void umt_tuning_free(struct umt_tuning *tuning)
{
    umt_vec_each (choice, &tuning->choices)
        umt_choice_free(choice);
    umt_vec_free(&tuning->choices);
    umt_prediction_free(&tuning->baseline);
    umt_findings_free(&tuning->findings);
}
