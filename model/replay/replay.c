#include "model/replay/replay.h"

#include <math.h>

#include "model/replay/cost_accumulator.h"
#include "plans/size_profile.h"
#include "support/size.h"

static bool check_budget(const struct umt_scenario *scenario, struct umt_error *err)
{
    const struct umt_trace *trace = scenario->trace;
    bool pages = umt_backend_traits(scenario->backend)->needs_managed_memory;
    uint64_t least = trace->fixed_peak_bytes + (pages ? UMT_BLOCK_BYTES : 0);
    least = UMT_MIN(least, trace->peak_bytes) * trace->sharers;
    return scenario->budget_bytes >= least ||
           umt_fail(err,
                    "a budget of %s is too small: this program needs %s, for memory that cannot "
                    "leave the GPU%s",
                    umt_size_label(scenario->budget_bytes).text, umt_size_label(least).text,
                    pages ? " and one block to page through" : "");
}

bool umt_replay(const struct umt_backend_model *model, const struct umt_scenario *scenario,
                const struct umt_plan *plan, struct umt_prediction *prediction,
                struct umt_error *err)
{
    const struct umt_trace *trace = scenario->trace;
    *prediction = (struct umt_prediction){.scenario = *scenario};
    if (!check_budget(scenario, err))
        return false;
    prediction->objects = umt_calloc(trace->objects.count, sizeof(struct umt_cost));
    prediction->causes = umt_calloc(trace->objects.count, sizeof(struct umt_cause));
    prediction->groups = umt_calloc(trace->group_names.count, sizeof(struct umt_cost));
    prediction->kernels = umt_calloc(trace->kernel_names.count, sizeof(struct umt_cost));

    struct umt_plan sized = {0};
    if (umt_plan_needs_size_profile(plan)) {
        umt_plan_append(&sized, plan);
        sized.backend = scenario->backend;
        umt_trace_profile_sizes(trace, &sized);
        plan = &sized;
    }
    struct umt_cost_accumulator costs = {.prediction = prediction};
    model->replay(&costs, plan, scenario->budget_bytes / trace->sharers);
    umt_plan_free(&sized);
    umt_costs_close(&costs);
    prediction->elapsed_seconds /= trace->gpus;
    for (int guess = 0; guess < UMT_GUESSES; guess++)
        prediction->elapsed_by_guess[guess] = prediction->elapsed_seconds;
    prediction->device_peak_bytes *= trace->sharers;
    return true;
}

double umt_replay_elapsed(const struct umt_backend_model *model,
                          const struct umt_scenario *scenario, const struct umt_plan *plan)
{
    struct umt_prediction prediction;
    bool runs = umt_replay(model, scenario, plan, &prediction, NULL);
    double seconds = runs ? prediction.elapsed_seconds : INFINITY;
    umt_prediction_free(&prediction);
    return seconds;
}

void umt_replay_range(const struct umt_backend_model *model, const struct umt_plan *plan,
                      struct umt_prediction *prediction)
{
    struct umt_scenario scenario = prediction->scenario;
    if (!scenario.trace->has_untraced)
        return;
    bool reach_matters = scenario.trace->may_reach_further &&
                         !umt_backend_traits(scenario.backend)->needs_managed_memory;
    double *seconds = prediction->elapsed_by_guess;
    for (scenario.guess = UMT_GUESS_LEAST; scenario.guess < UMT_GUESSES; scenario.guess++)
        seconds[scenario.guess] = scenario.guess != UMT_GUESS_FURTHEST || reach_matters
                                      ? umt_replay_elapsed(model, &scenario, plan)
                                      : seconds[UMT_GUESS_MOST];
}
