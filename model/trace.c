#include "model/trace/operations.h"

#include "model/replay/placements.h"
#include "plans/size_profile.h"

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
    umt_vec_free(&trace->ops);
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
                                  const struct umt_trace_allocation *allocation)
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
    struct umt_placements placements;
    umt_placements_open(&placements, trace, &no_plan, UMT_BACKEND_MANAGED, UINT64_C(1) << 62);
    umt_vec_each (op, &trace->ops)
        umt_placements_follow(&placements, op);
    trace->peak_bytes = placements.peak_bytes;
    trace->fixed_peak_bytes = placements.fixed_peak_bytes;
    umt_placements_close(&placements);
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

bool *umt_trace_matched_rules(const struct umt_trace *trace, const struct umt_plan *plan)
{
    bool *matched = umt_calloc(plan->rules.count, sizeof *matched);
    struct umt_pattern_index rules = umt_plan_index(plan);
    umt_vec_each (allocation, &trace->allocations) {
        struct umt_subject subject = umt_subject_of(trace, allocation);
        umt_plan_mark_matches(plan, &rules, &subject, matched);
    }
    umt_pattern_index_free(&rules);
    return matched;
}

void umt_trace_profile_sizes(const struct umt_trace *trace, struct umt_plan *plan)
{
    struct umt_size_profile *census = umt_size_profile_create(plan);
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_ALLOC && op->kind != UMT_OP_FREE)
            continue;
        const struct umt_trace_allocation *allocation = &trace->allocations.items[op->subject];
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (allocation->exported || umt_is_movable(allocation, plan->backend))
            (op->kind == UMT_OP_ALLOC ? umt_size_profile_allocate
                                      : umt_size_profile_free)(census, &subject);
    }
    umt_size_profile_destroy(census);
}
