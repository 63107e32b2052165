#include "model/search/candidates.h"

#include <math.h>

#include "model/replay/replay.h"
#include "model/search/rules.h"

#define MOST_CHOICES 3
/* Plans this close are one choice; one this far behind the best is none. */
#define ALIKE 1.02
#define HOPELESS 1.5
/* What a plan may lose against none, whatever untraced kernels do. */
#define MOST_RISK 1.05

bool umt_candidates_exhausted(const struct umt_candidates *candidates)
{
    bool stopped = candidates->options->stop && *candidates->options->stop;
    return candidates->choices.count && (stopped || candidates->tried >= candidates->most_tried);
}

void umt_choice_free(struct umt_choice *choice)
{
    free(choice->label);
    umt_plan_free(&choice->plan);
    umt_prediction_free(&choice->prediction);
}

static double seconds_of(const umt_choices *choices, size_t index)
{
    return choices->items[index].ranked_seconds;
}

/* Of two equals, the earlier stays. */
static void rank_choice(umt_choices *choices, const struct umt_choice *choice)
{
    size_t place = 0;
    while (place < choices->count &&
           seconds_of(choices, place) * (1 - 1e-9) <= choice->ranked_seconds)
        place++;
    umt_vec_insert(choices, place, *choice);
    for (size_t i = 1; i < choices->count;) {
        double seconds = seconds_of(choices, i);
        if (i < MOST_CHOICES && seconds > ALIKE * seconds_of(choices, i - 1) &&
            seconds < HOPELESS * seconds_of(choices, 0)) {
            i++;
        } else {
            umt_choice_free(&choices->items[i]);
            umt_vec_remove(choices, i);
        }
    }
}

static bool fits(const struct umt_prediction *prediction)
{
    return !prediction->prefetches_too_much &&
           prediction->device_peak_bytes <= prediction->scenario.budget_bytes;
}

/* A plan that promises a gain must not turn into a loss if the guess is wrong. */
static bool is_safe(const struct umt_candidates *candidates, struct umt_choice *choice)
{
    const struct umt_prediction *none = candidates->baseline, *ours = &choice->prediction;
    if (candidates->choices.count &&
        ours->elapsed_seconds >= HOPELESS * seconds_of(&candidates->choices, 0))
        return true; /* it will not be kept, so spare the replays */
    umt_replay_range(candidates->model, &choice->plan, &choice->prediction);
    return !fits(none) || ours->elapsed_seconds >= none->elapsed_seconds ||
           umt_worst_ratio(ours, none) <= MOST_RISK;
}

static double try_plan(struct umt_candidates *candidates, const char *label, struct umt_plan *plan,
                       bool is_simple)
{
    struct umt_choice choice = {.label = umt_strdup(label), .plan = *plan};
    *plan = (struct umt_plan){0};
    double seconds = INFINITY;
    if (!umt_candidates_exhausted(candidates)) {
        const struct umt_scenario *scenario = candidates->scenario;
        if (candidates->shared_lines)
            umt_plan_append(&choice.plan, candidates->shared_lines);
        umt_rules_complete(&choice.plan, candidates->model, scenario, candidates->options->given);
        if (umt_replay(candidates->model, scenario, &choice.plan, &choice.prediction, NULL) &&
            fits(&choice.prediction) && is_safe(candidates, &choice))
            seconds = choice.prediction.elapsed_seconds;
        candidates->tried++;
        umt_progress_update(&candidates->bar,
                            (double)candidates->tried / (double)candidates->most_tried);
    }
    if (is_simple && seconds < candidates->simple_elapsed_seconds) {
        candidates->simple_elapsed_seconds = seconds;
        candidates->simple_seconds = choice.prediction.total.seconds;
        snprintf(candidates->simple_label, sizeof candidates->simple_label, "%s", label);
    }
    choice.ranked_seconds = seconds * fmax(1, candidates->handicap);
    if (isinf(seconds))
        umt_choice_free(&choice);
    else
        rank_choice(&candidates->choices, &choice);
    return seconds;
}

double umt_candidates_try(struct umt_candidates *candidates, const char *label,
                          struct umt_plan *plan)
{
    return try_plan(candidates, label, plan, false);
}

void umt_candidates_try_simple(struct umt_candidates *candidates, const char *label,
                               struct umt_plan *plan)
{
    umt_vec_each (rule, &plan->rules) {
        free(rule->reason);
        rule->reason = umt_strdup("no finer placement is predicted to be faster");
    }
    try_plan(candidates, label, plan, true);
}
