#include "model/replay/policy_feed.h"

void umt_feed_open(struct umt_policy_feed *feed, const struct umt_scenario *scenario,
                   const struct umt_plan *plan, uint64_t budget_bytes)
{
    struct umt_policy_options options = {.plan = plan,
                                         .backend = scenario->backend,
                                         .budget_bytes = budget_bytes,
                                         .alignment = UMT_CUDA_ALIGNMENT,
                                         .link_bytes_per_second = scenario->machine->read_bytes};
    *feed = (struct umt_policy_feed){
        .scenario = scenario,
        .plan = plan,
        .policy = umt_policy_create(&options),
        .is_charged = umt_calloc(scenario->trace->allocations.count, sizeof *feed->is_charged),
    };
}

void umt_feed_event(struct umt_policy_feed *feed, struct umt_policy_event event)
{
    umt_policy_step(feed->policy, &event, &feed->actions);
}

static void charge(struct umt_policy_feed *feed, uint32_t number, bool is_charged)
{
    int64_t bytes = (int64_t)umt_taken_bytes(&feed->scenario->trace->allocations.items[number]);
    feed->is_charged[number] = is_charged;
    umt_feed_event(feed, (struct umt_policy_event){UMT_ON_CHARGE,
                                                   .change_bytes = is_charged ? bytes : -bytes});
}

static void allocate(struct umt_policy_feed *feed, uint32_t number)
{
    const struct umt_scenario *scenario = feed->scenario;
    const struct umt_trace_allocation *allocation = &scenario->trace->allocations.items[number];
    struct umt_subject subject = umt_subject_of(scenario->trace, allocation);
    bool is_placed = umt_is_movable(allocation, scenario->backend) ||
                     (allocation->exported && umt_plan_exports(feed->plan, subject.name) &&
                      umt_backend_traits(scenario->backend)->has_hard_budget);
    if (is_placed)
        umt_feed_event(
            feed, (struct umt_policy_event){UMT_ON_ALLOCATE, number, &subject, .address = number});
    /* Advice points to the subject, which would not outlast this call. */
    umt_vec_each (action, &feed->actions) {
        action->advice.subject = NULL;
        is_placed &= action->type != UMT_DO_REFUSE;
    }
    if (!is_placed && umt_is_fixed(allocation))
        charge(feed, number, true);
}

static void submit(struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = feed->scenario->trace;
    feed->uses.count = 0;
    umt_each_range (range, trace, op) {
        struct umt_use use = {range->allocation, range->offset, range->bytes, feed->uses.count};
        umt_vec_push(&feed->uses, use);
    }
    bool is_copy = op->kind != UMT_OP_LAUNCH;
    struct umt_policy_launch launch = {
        .kernel = is_copy ? NULL : trace->kernel_names.names[op->subject],
        .key = is_copy ? 0 : op->subject + UINT64_C(1),
        .threads = op->threads,
        .shared_bytes = op->shared_bytes,
        .is_copy = is_copy,
        .uses = feed->uses.items,
        .use_count = feed->uses.count,
    };
    umt_feed_event(feed, (struct umt_policy_event){UMT_ON_LAUNCH, .launch = &launch});
}

void umt_feed_op(struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    feed->actions.count = 0;
    if (op->kind == UMT_OP_ALLOC)
        allocate(feed, op->subject);
    else if (op->kind == UMT_OP_FREE && feed->is_charged[op->subject])
        charge(feed, op->subject, false);
    else if (op->kind == UMT_OP_FREE)
        umt_feed_event(feed, (struct umt_policy_event){UMT_ON_FREE, .allocation = op->subject});
    else if ((op->kind == UMT_OP_LAUNCH || op->range_count) &&
             umt_policy_wants_launches(feed->policy))
        submit(feed, op);
}

void umt_feed_close(struct umt_policy_feed *feed)
{
    umt_policy_destroy(feed->policy);
    umt_vec_free(&feed->actions);
    umt_vec_free(&feed->uses);
    free(feed->is_charged);
}
