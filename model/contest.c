#include "model/contest.h"

#include <math.h>

#include "model/rules.h"

#define MOST_CHOICES 3
/* Plans this close are one choice; one this far behind the best is none. */
#define ALIKE 1.02
#define HOPELESS 1.5

bool umt_contest_is_over(const struct umt_contest *contest)
{
    const struct umt_tuning *tuning = contest->tuning;
    bool stopped = contest->options->stop && *contest->options->stop;
    return tuning->choices.count && (stopped || tuning->candidates >= contest->most_candidates);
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

double umt_contest_enter(struct umt_contest *contest, const char *label, struct umt_plan *plan)
{
    struct umt_choice choice = {.label = umt_strdup(label), .plan = *plan};
    *plan = (struct umt_plan){0};
    double seconds = INFINITY;
    if (!umt_contest_is_over(contest)) {
        umt_rules_complete(&choice.plan, contest->scenario, contest->options->given);
        if (umt_predict(contest->scenario, &choice.plan, &choice.prediction, NULL) &&
            !choice.prediction.prefetches_too_much &&
            choice.prediction.device_peak_bytes <= contest->scenario->budget_bytes)
            seconds = choice.prediction.total.seconds;
        contest->tuning->candidates++;
        umt_progress_update(&contest->bar,
                            (double)contest->tuning->candidates / (double)contest->most_candidates);
    }
    if (isinf(seconds))
        free_choice(&choice);
    else
        rank_choice(contest->tuning, &choice);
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
