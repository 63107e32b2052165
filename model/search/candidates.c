#include "model/search/candidates.h"

#include <math.h>

#include "model/search/rules.h"

#define MOST_CHOICES 3
/* Plans this close are one choice; one this far behind the best is none. */
#define ALIKE 1.02
#define HOPELESS 1.5

bool umt_candidates_exhausted(const struct umt_candidates *candidates)
{
    const struct umt_tuning *tuning = candidates->tuning;
    bool stopped = candidates->options->stop && *candidates->options->stop;
    return tuning->choices.count && (stopped || tuning->candidates >= candidates->most_candidates);
}

static void free_choice(struct umt_choice *choice)
{
    free(choice->label);
    umt_plan_free(&choice->plan);
    umt_prediction_free(&choice->prediction);
}

static double seconds_of(const struct umt_tuning *tuning, size_t index)
{
    return tuning->choices.items[index].prediction.total.seconds;
}

/* Of two equals, the earlier stays. */
static void rank_choice(struct umt_tuning *tuning, const struct umt_choice *choice)
{
    size_t place = 0;
    while (place < tuning->choices.count &&
           seconds_of(tuning, place) * (1 - 1e-9) <= choice->prediction.total.seconds)
        place++;
    umt_vec_insert(&tuning->choices, place, *choice);
    for (size_t i = 1; i < tuning->choices.count;) {
        double seconds = seconds_of(tuning, i);
        if (i < MOST_CHOICES && seconds > ALIKE * seconds_of(tuning, i - 1) &&
            seconds < HOPELESS * seconds_of(tuning, 0)) {
            i++;
        } else {
            free_choice(&tuning->choices.items[i]);
            umt_vec_remove(&tuning->choices, i);
        }
    }
}

double umt_candidates_try(struct umt_candidates *candidates, const char *label,
                          struct umt_plan *plan)
{
    struct umt_choice choice = {.label = umt_strdup(label), .plan = *plan};
    *plan = (struct umt_plan){0};
    double seconds = INFINITY;
    if (!umt_candidates_exhausted(candidates)) {
        umt_rules_complete(&choice.plan, candidates->scenario, candidates->options->given);
        if (umt_predict(candidates->scenario, &choice.plan, &choice.prediction, NULL) &&
            !choice.prediction.prefetches_too_much &&
            choice.prediction.device_peak_bytes <= candidates->scenario->budget_bytes)
            seconds = choice.prediction.total.seconds;
        candidates->tuning->candidates++;
        umt_progress_update(&candidates->bar, (double)candidates->tuning->candidates /
                                                  (double)candidates->most_candidates);
    }
    if (isinf(seconds))
        free_choice(&choice);
    else
        rank_choice(candidates->tuning, &choice);
    return seconds;
}

bool umt_tuning_insert(struct umt_tuning *tuning, size_t place, const char *label,
                       struct umt_plan plan)
{
    const struct umt_scenario *scenario = &tuning->baseline.scenario;
    struct umt_choice choice = {.label = umt_strdup(label), .plan = plan};
    umt_rules_complete(&choice.plan, scenario, &tuning->choices.items[0].plan);
    if (!umt_predict(scenario, &choice.plan, &choice.prediction, NULL)) {
        free_choice(&choice);
        return false;
    }
    umt_vec_insert(&tuning->choices, place, choice);
    return true;
}

void umt_tuning_free(struct umt_tuning *tuning)
{
    umt_vec_each (choice, &tuning->choices)
        free_choice(choice);
    umt_vec_free(&tuning->choices);
    umt_prediction_free(&tuning->baseline);
    umt_findings_free(&tuning->findings);
}
