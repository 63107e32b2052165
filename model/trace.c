#include "model/steps.h"

#include "model/residence.h"
#include "plans/census.h"

void umt_trace_free(struct umt_trace *trace)
{
    if (!trace)
        return;
    umt_names_free(&trace->object_names);
    umt_names_free(&trace->group_names);
    umt_names_free(&trace->kernel_names);
    umt_names_free(&trace->notes);
    umt_vec_free(&trace->objects);
    umt_vec_free(&trace->allocations);
    umt_vec_free(&trace->steps);
    umt_vec_free(&trace->uses);
    umt_vec_free(&trace->visits);
    umt_vec_free(&trace->hints);
    umt_vec_free(&trace->users);
    free(trace->gpu);
    free(trace);
}

void umt_note_add(struct umt_names *notes, char *note)
{
    umt_names_intern(notes, note);
    free(note);
}

struct umt_subject umt_subject_of(const struct umt_trace *trace,
                                  const struct umt_allocation *allocation)
{
    return (struct umt_subject){
        .name = trace->object_names.names[allocation->object],
        .group = trace->group_names.names[trace->objects.items[allocation->object].group],
        .nth = allocation->nth,
        .bytes = allocation->bytes,
    };
}

void umt_trace_find_peaks(struct umt_trace *trace)
{
    const struct umt_plan no_plan = {0};
    struct umt_residence residence;
    umt_residence_open(&residence, trace, &no_plan, UMT_BACKEND_MANAGED, UINT64_C(1) << 62);
    umt_vec_each (step, &trace->steps)
        umt_residence_follow(&residence, step);
    trace->peak_bytes = residence.peak_bytes;
    trace->fixed_peak_bytes = residence.fixed_peak_bytes;
    umt_residence_close(&residence);
}

uint64_t umt_trace_peak_bytes(const struct umt_trace *trace)
{
    return trace->peak_bytes * trace->sharers;
}

uint64_t umt_trace_default_budget(const struct umt_trace *trace)
{
    if (trace->run.budget_bytes)
        return trace->run.budget_bytes * trace->sharers;
    return trace->run.gpu_bytes ? trace->run.gpu_bytes : umt_trace_peak_bytes(trace);
}

bool umt_trace_matches(const struct umt_trace *trace, const struct umt_rule *rule)
{
    umt_vec_each (allocation, &trace->allocations) {
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (umt_rule_matches(rule, &subject))
            return true;
    }
    return false;
}

void umt_trace_take_census(const struct umt_trace *trace, struct umt_plan *plan)
{
    struct umt_census *census = umt_census_create(plan);
    umt_vec_each (step, &trace->steps) {
        if (step->kind != UMT_STEP_ALLOC && step->kind != UMT_STEP_FREE)
            continue;
        const struct umt_allocation *allocation = &trace->allocations.items[step->subject];
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (allocation->exported || umt_is_movable(allocation, plan->backend))
            (step->kind == UMT_STEP_ALLOC ? umt_census_allocate : umt_census_free)(census,
                                                                                   &subject);
    }
    umt_census_destroy(census);
}
