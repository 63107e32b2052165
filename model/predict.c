#include "model/replay/cost_accumulator.h"
#include "plans/size_profile.h"
#include "support/size.h"
#include "support/text.h"

static bool check_budget(const struct umt_scenario *scenario, struct umt_error *err)
{
    const struct umt_trace *trace = scenario->trace;
    bool pages = scenario->backend == UMT_BACKEND_MANAGED;
    uint64_t least = trace->fixed_peak_bytes + (pages ? UMT_BLOCK_BYTES : 0);
    least = UMT_MIN(least, trace->peak_bytes) * trace->sharers;
    return scenario->budget_bytes >= least ||
           umt_fail(err,
                    "a budget of %s is too small: this program needs %s, for memory that cannot "
                    "leave the GPU%s",
                    umt_size_label(scenario->budget_bytes).text, umt_size_label(least).text,
                    pages ? " and one block to page through" : "");
}

bool umt_predict(const struct umt_scenario *scenario, const struct umt_plan *plan,
                 struct umt_prediction *prediction, struct umt_error *err)
{
    const struct umt_trace *trace = scenario->trace;
    *prediction = (struct umt_prediction){.scenario = *scenario};
    if (!check_budget(scenario, err))
        return false;
    prediction->objects = umt_calloc(trace->objects.count, sizeof(struct umt_cost));
    prediction->causes = umt_calloc(trace->objects.count, sizeof(struct umt_cause));
    prediction->groups = umt_calloc(trace->group_names.count, sizeof(struct umt_cost));
    prediction->kernels = umt_calloc(trace->kernel_names.count, sizeof(struct umt_cost));

    struct umt_plan counted = {0};
    umt_plan_append(&counted, plan);
    counted.backend = scenario->backend;
    if (umt_plan_needs_size_profile(&counted))
        umt_trace_profile_sizes(trace, &counted);
    struct umt_cost_accumulator costs = {.prediction = prediction};
    uint64_t budget = scenario->budget_bytes / trace->sharers;
    if (scenario->backend == UMT_BACKEND_MANAGED)
        umt_replay_managed(&costs, &counted, budget);
    else
        umt_replay_pinned(&costs, &counted, budget);
    umt_plan_free(&counted);
    umt_costs_close(&costs);
    prediction->elapsed_seconds = prediction->total.seconds;
    prediction->device_peak_bytes *= trace->sharers;
    return true;
}

struct umt_names umt_prediction_notes(const struct umt_prediction *prediction)
{
    const struct umt_trace *trace = prediction->scenario.trace;
    struct umt_names notes = {0};
    for (size_t i = 0; i < trace->notes.count; i++)
        umt_names_intern(&notes, trace->notes.names[i]);
    if (trace->fixed_peak_bytes >= UMT_BLOCK_BYTES)
        umt_note_add(&notes,
                     umt_format("%s cannot leave the GPU, and counts against the budget.",
                                umt_size_label(trace->fixed_peak_bytes * trace->sharers).text));
    for (size_t i = 0; i < trace->objects.count; i++)
        if (prediction->causes[i].silenced)
            umt_note_add(&notes, umt_format("The plan replaces the program's own advice for %s.",
                                            trace->object_names.names[i]));
    return notes;
}

void umt_prediction_free(struct umt_prediction *prediction)
{
    free(prediction->objects);
    free(prediction->causes);
    free(prediction->groups);
    free(prediction->kernels);
    umt_vec_free(&prediction->timeline);
    *prediction = (struct umt_prediction){0};
}
