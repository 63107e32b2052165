#include "cli/tuning/search.h"

#include "cli/common/backends.h"
#include "model/search/rules.h"

#define CLEAR_GAIN 1.05

bool umt_is_searched(const struct umt_call *call, const struct umt_trace *trace,
                     enum umt_backend backend)
{
    if (call->backend)
        return backend == call->backend;
    /* No default runs Unified Memory, so a live program never gets it unasked. */
    if (trace->asked_for_managed && !call->program)
        return backend == UMT_DEFAULT_ADVICE_BACKEND;
    return umt_backend_traits(backend)->is_tuned_by_default;
}

/* What another back end gains without a plan is not the plan's doing. And a plan that was kept as
 * the safer, or as measured faster, has no predicted gain over `run` to show. */
struct umt_tuning umt_tuning_to_show(const struct umt_tuning *best, size_t choice,
                                     const struct umt_tuning *of_run)
{
    struct umt_tuning shown = *best;
    if (of_run && of_run->baseline.elapsed_seconds <= CLEAR_GAIN * best->baseline.elapsed_seconds &&
        of_run->baseline.elapsed_seconds >=
            best->choices.items[choice].prediction.elapsed_seconds) {
        shown.baseline = of_run->baseline;
        shown.findings = of_run->findings;
    }
    return shown;
}

/* `run` warns of a large object without a rule, so say which ones were left alone on purpose. */
struct umt_plan umt_plan_to_keep(const struct umt_choice *choice)
{
    const struct umt_trace *trace = choice->prediction.scenario.trace;
    struct umt_plan plan = {0};
    umt_plan_append(&plan, &choice->plan);
    struct umt_pattern_index rules = umt_plan_index(&choice->plan);
    bool *is_named = umt_calloc(trace->objects.count, sizeof *is_named);
    umt_vec_each (allocation, &trace->allocations) {
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (!is_named[allocation->object])
            is_named[allocation->object] = umt_plan_names(&choice->plan, &rules, &subject);
    }
    umt_vec_each (allocation, &trace->allocations) {
        if (is_named[allocation->object] || umt_is_fixed(allocation) ||
            trace->objects.items[allocation->object].bytes < UMT_BLOCK_BYTES)
            continue;
        umt_rules_add(&plan, UMT_POLICY_NONE, trace->object_names.names[allocation->object],
                      umt_strdup("best left alone"));
        is_named[allocation->object] = true;
    }
    free(is_named);
    umt_pattern_index_free(&rules);
    return plan;
}
