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

static void add_use(struct umt_policy_feed *feed, const struct umt_trace_range *range)
{
    struct umt_use use = {range->allocation, range->offset, range->bytes, feed->uses.count,
                          range->is_open};
    umt_vec_push(&feed->uses, use);
}

/* Adds each range of its kernels once, and returns a key for the graph. */
static uint64_t add_graph_uses(struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = feed->scenario->trace;
    struct umt_map seen = {0};
    uint64_t key = 0;
    for (bool more = true; more; op++) {
        more = umt_graph_goes_on(trace, op);
        if (op->kind != UMT_OP_LAUNCH)
            continue;
        key = umt_mix(key + op->subject + 1);
        umt_each_range (range, trace, op)
            if (!(*umt_map_at(&seen, (uint64_t)range->allocation << 32 |
                                         range->offset / UMT_BLOCK_BYTES))++)
                add_use(feed, range);
    }
    umt_map_free(&seen);
    return key;
}

static void submit(struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = feed->scenario->trace;
    struct umt_policy_launch launch = {.is_copy = op->kind != UMT_OP_LAUNCH};
    feed->uses.count = 0;
    if (op->in_graph && !op->joins_graph) {
        launch.key = add_graph_uses(feed, op);
        feed->splits_graph =
            umt_policy_wants_split(feed->policy, feed->uses.items, feed->uses.count);
    }
    if (feed->splits_graph && launch.is_copy) /* its memory is held */
        return;
    if (!op->in_graph || feed->splits_graph) {
        feed->uses.count = 0;
        umt_each_range (range, trace, op)
            add_use(feed, range);
        if (!launch.is_copy)
            launch = (struct umt_policy_launch){trace->kernel_names.names[op->subject],
                                                op->subject + UINT64_C(1), op->threads,
                                                .shared_bytes = op->shared_bytes};
    }
    launch.uses = feed->uses.items;
    launch.use_count = feed->uses.count;
    umt_feed_event(feed, (struct umt_policy_event){UMT_ON_LAUNCH, .launch = &launch});
}

static bool is_submitted(const struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    if ((op->joins_graph && !feed->splits_graph) || !umt_policy_wants_launches(feed->policy))
        return false;
    return op->kind == UMT_OP_LAUNCH ||
           (op->range_count && umt_backend_traits(feed->scenario->backend)->moves_data);
}

void umt_feed_op(struct umt_policy_feed *feed, const struct umt_trace_op *op)
{
    feed->actions.count = 0;
    feed->splits_graph &= op->joins_graph;
    if (op->kind == UMT_OP_ALLOC)
        allocate(feed, op->subject);
    else if (op->kind == UMT_OP_FREE && feed->is_charged[op->subject])
        charge(feed, op->subject, false);
    else if (op->kind == UMT_OP_FREE)
        umt_feed_event(feed, (struct umt_policy_event){UMT_ON_FREE, .allocation = op->subject});
    else if (is_submitted(feed, op))
        submit(feed, op);
}

void umt_feed_close(struct umt_policy_feed *feed)
{
    umt_policy_destroy(feed->policy);
    umt_vec_free(&feed->actions);
    umt_vec_free(&feed->uses);
    free(feed->is_charged);
}
