#include "model/trace.h"

#include "model/trace/sample.h"
#include "model/trace/timing.h"
#include "plans/placement.h"
#include "plans/size_profile.h"
#include "support/text.h"

#define SELDOM 32 /* one launch in so many */

static int by_object(const void *left, const void *right)
{
    const struct umt_user *a = left, *b = right;
    if (a->object != b->object)
        return a->object < b->object ? -1 : 1;
    return (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

static void list_users(struct umt_trace *trace)
{
    struct umt_map seen = {0};
    umt_vec_each (op, &trace->ops)
        umt_each_use (use, trace, op) {
            uint32_t object = trace->allocations.items[use->visit.allocation].object;
            if (op->kind == UMT_OP_LAUNCH &&
                !(*umt_map_at(&seen, (uint64_t)object << 32 | op->subject))++)
                umt_vec_push(&trace->users, (struct umt_user){object, op->subject});
        }
    umt_vec_sort(&trace->users, by_object);
    umt_map_free(&seen);
}

/* Sets the bytes of the allocations that launches use against those that `prefetch` would ask for.
 */
static void mark_seldom_used(struct umt_trace *trace)
{
    double *launches = umt_calloc(trace->kernel_names.count, sizeof *launches);
    double *balances = umt_calloc(trace->objects.count, sizeof *balances);
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_LAUNCH)
            continue;
        launches[op->subject]++;
        const struct umt_trace_allocation *latest = NULL;
        umt_each_use (use, trace, op) {
            const struct umt_trace_allocation *allocation =
                &trace->allocations.items[use->visit.allocation];
            if (allocation != latest)
                balances[allocation->object] += SELDOM * (double)allocation->bytes;
            latest = allocation;
        }
    }
    umt_vec_each (user, &trace->users)
        balances[user->object] -=
            launches[user->kernel] * (double)trace->objects.items[user->object].bytes;
    for (size_t i = 0; i < trace->objects.count; i++)
        trace->objects.items[i].used_seldom = balances[i] < 0;
    free(balances);
    free(launches);
}

/* With room for all, as the placer lays it out. */
static void find_peaks(struct umt_trace *trace)
{
    const struct umt_plan no_plan = {0};
    struct umt_placer *placer = umt_placer_create(&no_plan, UINT64_C(1) << 62, UMT_CUDA_ALIGNMENT);
    struct umt_placement *placements = umt_calloc(trace->allocations.count, sizeof *placements);
    uint64_t fixed_bytes = 0;
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_ALLOC && op->kind != UMT_OP_FREE)
            continue;
        const struct umt_trace_allocation *allocation = &trace->allocations.items[op->subject];
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (umt_is_fixed(allocation))
            fixed_bytes += op->kind == UMT_OP_ALLOC ? umt_taken_bytes(allocation)
                                                    : -umt_taken_bytes(allocation);
        else if (op->kind == UMT_OP_ALLOC)
            umt_placer_place(placer, &subject, &placements[op->subject]);
        else
            umt_placer_release(placer, &placements[op->subject]);
        trace->peak_bytes =
            UMT_MAX(trace->peak_bytes, fixed_bytes + umt_placer_device_bytes(placer));
        trace->fixed_peak_bytes = UMT_MAX(trace->fixed_peak_bytes, fixed_bytes);
    }
    free(placements);
    umt_placer_destroy(placer);
}

static void finish(struct umt_trace *trace, size_t processes, unsigned ranks_per_gpu)
{
    uint64_t spread = umt_ceil_div(processes, UMT_MAX(1, trace->run.gpu_count));
    ranks_per_gpu = ranks_per_gpu ? ranks_per_gpu : trace->run.ranks_per_gpu;
    trace->sharers = ranks_per_gpu ? ranks_per_gpu : UMT_MAX(1, spread);
    trace->gpus = UMT_MAX(1, umt_ceil_div(processes, trace->sharers));
    if (processes > 1)
        umt_note_add(&trace->notes,
                     umt_format("The figures of %zu processes are added up, %u to a GPU.",
                                processes, trace->sharers));
    umt_vec_each (allocation, &trace->allocations)
        allocation->exported = trace->objects.items[allocation->object].exported;
    umt_vec_each (op, &trace->ops)
        if (op->probed) {
            umt_names_intern(&trace->notes, "Kernel times were taken with probes, which slow them; "
                                            "`umtune tune -- COMMAND` takes them without.");
            break;
        }
    list_users(trace);
    mark_seldom_used(trace);
    find_peaks(trace);
}

struct umt_trace *umt_trace_load(const char *const *paths, size_t count,
                                 const struct umt_trace_options *options, struct umt_error *err)
{
    static const struct umt_trace_options defaults;
    if (!options)
        options = &defaults;
    struct umt_trace *trace = umt_calloc(1, sizeof *trace);
    trace->gpu = umt_strdup("");
    umt_vec_reserve(&trace->uses, 1);
    umt_vec_reserve(&trace->ranges, 1);
    umt_vec_reserve(&trace->ops, 1);
    for (size_t i = 0; i < count; i++) {
        size_t first_op = trace->ops.count, first_allocation = trace->allocations.count;
        if (!umt_trace_add_recording(trace, paths[i], options, err) ||
            (options->base_paths &&
             !umt_timing_adopt(trace, first_op, first_allocation, options->base_paths[i], err))) {
            umt_trace_free(trace);
            return NULL;
        }
    }
    if (options->samples)
        umt_trace_sample(trace);
    finish(trace, count, options->ranks_per_gpu);
    return trace;
}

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
    umt_vec_free(&trace->ranges);
    umt_vec_free(&trace->hints);
    umt_vec_free(&trace->users);
    free(trace->gpu);
    free(trace);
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

const struct umt_names *umt_trace_object_names(const struct umt_trace *trace)
{
    return &trace->object_names;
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
    struct umt_size_profile *profile = umt_size_profile_create(plan);
    umt_vec_each (op, &trace->ops) {
        if (op->kind != UMT_OP_ALLOC && op->kind != UMT_OP_FREE)
            continue;
        const struct umt_trace_allocation *allocation = &trace->allocations.items[op->subject];
        struct umt_subject subject = umt_subject_of(trace, allocation);
        if (allocation->exported || umt_is_movable(allocation, plan->backend))
            (op->kind == UMT_OP_ALLOC ? umt_size_profile_allocate
                                      : umt_size_profile_free)(profile, &subject);
    }
    umt_size_profile_destroy(profile);
}
