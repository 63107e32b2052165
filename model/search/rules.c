#include "model/search/rules.h"

#include <math.h>

#include "support/size.h"
#include "support/text.h"

/* Neighbours on the device share a rule, unless one is this much hotter: under a smaller budget,
 * it should then be the one to stay. */
#define DISTINCT_HEAT 4.0

/* What one `device` rule will say. */
struct range {
    struct umt_slice slice;
    bool for_whole_object;
    double rank; /* the heat of a byte */
};

/* What stays off the device, by target or by object. */
struct rest {
    double heat;
    bool exists;
};

struct writer {
    struct umt_plan *plan;
    const struct umt_trace *trace;
    const struct umt_knapsack *knapsack;
    bool is_start;
    double fixable_bytes; /* of a start: what `device` rules may still fix */
    UMT_VEC(struct range) ranges;
    struct rest *target_rests, *object_rests;
};

struct umt_rule *umt_rules_add(struct umt_plan *plan, enum umt_policy policy, const char *name,
                               char *reason)
{
    struct umt_rule rule = {
        .policy = policy, .pattern = umt_pattern_literal(name), .reason = reason};
    umt_vec_push(&plan->rules, rule);
    return &plan->rules.items[plan->rules.count - 1];
}

static const struct umt_target *target_of(const struct writer *writer, const struct range *range)
{
    return &writer->knapsack->targets.items[range->slice.target];
}

static double heat_of_byte(const struct umt_target *target, const struct umt_slice *slice)
{
    uint64_t end = UMT_MIN(target->bytes, slice->end * UMT_BLOCK_BYTES);
    return slice->heat / (double)(end - slice->begin * UMT_BLOCK_BYTES);
}

static void add_range(struct writer *writer, const struct umt_slice *slice)
{
    const struct umt_target *target = &writer->knapsack->targets.items[slice->target];
    struct range range = {.slice = *slice, .rank = heat_of_byte(target, slice)};
    struct range *last =
        writer->ranges.count ? writer->ranges.items + writer->ranges.count - 1 : NULL;
    if (last && last->slice.target == slice->target && last->slice.end == slice->begin &&
        fmax(last->rank, range.rank) <= DISTINCT_HEAT * fmin(last->rank, range.rank)) {
        last->slice.end = slice->end;
        last->slice.heat += slice->heat;
        last->rank = heat_of_byte(target, &last->slice);
    } else {
        umt_vec_push(&writer->ranges, range);
    }
}

static void gather(struct writer *writer, const struct umt_packing *packing, const uint64_t *kept)
{
    const struct umt_knapsack *knapsack = writer->knapsack;
    for (size_t i = 0; i < knapsack->slices.count; i++) {
        struct umt_slice slice = knapsack->slices.items[i];
        uint32_t object = knapsack->targets.items[slice.target].object;
        if (packing->left_out && packing->left_out[object])
            continue;
        double share = (double)kept[i] / (double)(slice.end - slice.begin);
        struct rest *rests[] = {&writer->target_rests[slice.target], &writer->object_rests[object]};
        for (size_t j = 0; share < 1 && j < UMT_COUNT(rests); j++)
            *rests[j] = (struct rest){rests[j]->heat + (1 - share) * slice.heat, true};
        slice.end = slice.begin + kept[i];
        slice.heat *= share;
        if (kept[i])
            add_range(writer, &slice);
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->slice.target != b->slice.target)
        return a->slice.target < b->slice.target ? -1 : 1;
    return (a->slice.begin > b->slice.begin) - (a->slice.begin < b->slice.begin);
}

/* An object of several targets that stays whole needs one rule, which ranks as its largest range.
 */
static void join_whole_objects(struct writer *writer)
{
    struct range **first = umt_calloc(writer->trace->objects.count, sizeof *first);
    size_t *target_counts = umt_calloc(writer->trace->objects.count, sizeof *target_counts),
           count = 0;
    umt_vec_each (target, &writer->knapsack->targets)
        target_counts[target->object]++;
    umt_vec_each (range, &writer->ranges) {
        uint32_t object = target_of(writer, range)->object;
        range->for_whole_object = target_counts[object] > 1 && !writer->object_rests[object].exists;
        if (range->for_whole_object && first[object]) {
            if (range->slice.heat > first[object]->slice.heat)
                first[object]->rank = range->rank;
            first[object]->slice.heat += range->slice.heat;
        } else {
            first[object] = &writer->ranges.items[count++];
            *first[object] = *range;
        }
    }
    writer->ranges.count = count;
    free(target_counts);
    free(first);
}

/* The first rule that matches wins, so one for all allocations must follow those for the nth. */
static void rank_general_rules_last(struct writer *writer)
{
    double *lowest = umt_calloc(writer->trace->objects.count, sizeof *lowest);
    for (size_t i = 0; i < writer->trace->objects.count; i++)
        lowest[i] = INFINITY;
    umt_vec_each (range, &writer->ranges) {
        const struct umt_target *target = target_of(writer, range);
        if (target->nth && !range->for_whole_object)
            lowest[target->object] = fmin(lowest[target->object], nextafter(range->rank, -1));
    }
    umt_vec_each (range, &writer->ranges)
        if (!target_of(writer, range)->nth)
            range->rank = fmin(range->rank, lowest[target_of(writer, range)->object]);
    free(lowest);
}

/* The share with the fewest digits that still means this block. */
static double share_at(const struct umt_target *target, uint64_t block)
{
    if (block == target->blocks)
        return 1;
    double block_share = (double)UMT_BLOCK_BYTES / (double)target->bytes;
    double exact = (double)block * block_share, slack = fmin(block_share, 1 - exact) / 4;
    for (int digits = 2;; digits++) {
        double share = round(exact * pow(10, digits)) / pow(10, digits);
        if (fabs(share - exact) < slack)
            return share;
    }
}

static void write_rest_rule(struct writer *writer, uint32_t object, uint64_t nth, struct rest *rest)
{
    const char *name = writer->trace->object_names.names[object];
    char *reason = rest->heat > 0 ? umt_format("too cold to %s: costs %s over PCIe",
                                               writer->is_start ? "start on the device" : "stay",
                                               umt_duration_label(rest->heat).text)
                                  : umt_strdup("no kernel uses it");
    enum umt_policy policy = writer->is_start ? UMT_POLICY_PREFER_HOST : UMT_POLICY_HOST;
    umt_rules_add(writer->plan, policy, name, reason)->nth = nth;
    rest->exists = false;
}

/* Keeps a rule for all of an object's allocations from those that have their own. */
static void close_own_targets(struct writer *writer, uint32_t object)
{
    struct rest *all = &writer->object_rests[object];
    if (!all->exists)
        return;
    all->exists = false;
    for (size_t next = writer->knapsack->first_targets[object]; next;) {
        size_t i = next - 1;
        const struct umt_target *target = &writer->knapsack->targets.items[i];
        next = target->next;
        if (!writer->target_rests[i].exists)
            continue;
        if (target->nth)
            write_rest_rule(writer, object, target->nth, &writer->target_rests[i]);
        else
            *all = writer->target_rests[i];
    }
}

static void write_device_rule(struct writer *writer, const struct range *range)
{
    const struct umt_target *target = target_of(writer, range);
    const struct umt_slice *slice = &range->slice;
    if (!target->nth)
        close_own_targets(writer, target->object);
    char *reason = slice->heat > 0
                       ? umt_format("would cost %s over PCIe", umt_duration_label(slice->heat).text)
                       : umt_strdup("no kernel uses it, but there is room");
    writer->fixable_bytes -=
        (double)UMT_MIN(target->bytes, (slice->end - slice->begin) * UMT_BLOCK_BYTES);
    bool is_fixed = !writer->is_start || writer->fixable_bytes >= 0;
    struct umt_rule *rule =
        umt_rules_add(writer->plan, is_fixed ? UMT_POLICY_DEVICE : UMT_POLICY_NONE,
                      writer->trace->object_names.names[target->object], reason);
    if (range->for_whole_object)
        return;
    rule->nth = target->nth;
    if (slice->end - slice->begin < target->blocks) {
        rule->unit = UMT_RANGE_SHARE;
        rule->begin = share_at(target, slice->begin);
        rule->end = share_at(target, slice->end);
    }
}

void umt_rules_add_packed(struct umt_plan *plan, const struct umt_trace *trace,
                          const struct umt_knapsack *knapsack, const struct umt_packing *packing)
{
    struct writer writer = {
        .plan = plan,
        .trace = trace,
        .knapsack = knapsack,
        .is_start = packing->is_start,
        .fixable_bytes = packing->fixed_bytes,
        .target_rests = umt_calloc(knapsack->targets.count, sizeof(struct rest)),
        .object_rests = umt_calloc(trace->objects.count, sizeof(struct rest)),
    };
    uint64_t *kept = umt_pack(knapsack, packing);
    gather(&writer, packing, kept);
    join_whole_objects(&writer);
    rank_general_rules_last(&writer);
    umt_vec_sort(&writer.ranges, by_rank);
    umt_vec_each (range, &writer.ranges)
        write_device_rule(&writer, range);
    for (uint32_t object = 0; object < trace->objects.count; object++)
        if (writer.object_rests[object].exists)
            write_rest_rule(&writer, object, 0, &writer.object_rests[object]);
    umt_vec_free(&writer.ranges);
    free(writer.object_rests);
    free(writer.target_rests);
    free(kept);
}

void umt_rules_complete(struct umt_plan *plan, const struct umt_backend_model *model,
                        const struct umt_scenario *scenario, const struct umt_plan *given)
{
    const struct umt_trace *trace = scenario->trace;
    if (given)
        umt_plan_append(plan,
                        &(struct umt_plan){.groups = given->groups, .wrappers = given->wrappers});
    plan->backend = scenario->backend;
    plan->budget_bytes = scenario->budget_bytes;
    plan->peak_bytes = umt_trace_peak_bytes(trace);
    for (size_t i = 0; i < trace->objects.count; i++)
        if (trace->objects.items[i].exported)
            umt_plan_add_exported(plan, umt_pattern_literal(trace->object_names.names[i]));
    if (model->complete)
        model->complete(plan, scenario);
    umt_trace_profile_sizes(trace, plan);
}
