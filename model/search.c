#include "model/search.h"

#include <math.h>

#include "model/backends/table.h"
#include "model/search/candidates.h"
#include "model/search/rules.h"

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

void umt_tuning_free(struct umt_tuning *tuning)
{
    umt_vec_each (choice, &tuning->choices)
        umt_choice_free(choice);
    umt_vec_free(&tuning->choices);
    umt_prediction_free(&tuning->baseline);
    umt_findings_free(&tuning->findings);
}
