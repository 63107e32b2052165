/* managed.c: replay a trace through the Unified Memory driver, with a plan's advice. */
#include "model/replay/policy_feed.h"
#include "model/replay/uvm.h"
#include "model/search/bound.h"
#include "model/search/local_search.h"
#include "model/search/reuse_lines.h"
#include "model/search/strategies.h"

/* Fitted: the published `mvt` runs freely with 13% of its blocks too many, and thrashes with 23%.
 */
#define FINISHED_SHARE 0.18
#define MOST_PLANS 300

/* A use of paged memory in the current launch. */
struct need {
    struct umt_block *block;
    const struct umt_block_use *use;
    uint32_t bins, repeats;
};

struct replay {
    const struct umt_trace *trace;
    const struct umt_plan *plan;
    struct umt_pattern_index rules;
    struct umt_cost_accumulator *costs;
    struct umt_uvm uvm;
    struct umt_policy_feed feed;
    struct umt_block **blocks; /* by allocation; NULL unless it is live and paged */
    uint64_t budget_bytes, fixed_bytes;
    uint64_t prefetched_bytes; /* that the plan wants for this launch */
    UMT_VEC(struct need) needs, waiting;
};

/* A block is set up when first asked for, so that untouched ones take no memory here. */
static struct umt_block *block_at(struct replay *replay, uint32_t allocation, uint64_t index)
{
    if (!replay->blocks[allocation])
        return NULL;
    struct umt_block *block = &replay->blocks[allocation][index];
    if (!block->bytes) {
        uint64_t bytes = umt_block_bytes(&replay->trace->allocations.items[allocation], index);
        block->allocation = allocation;
        block->index = index;
        block->bytes = umt_round_up(bytes, UMT_GRAIN_BYTES);
    }
    return block;
}

/* ---- Advice ---- */

static void apply_hint(struct replay *replay, const struct umt_trace_hint *hint)
{
    enum umt_side side = hint->on_cpu ? UMT_SIDE_CPU : UMT_SIDE_GPU;
    uint64_t first = hint->offset / UMT_BLOCK_BYTES;
    uint64_t end = umt_block_count(hint->offset + hint->bytes);
    if (!replay->blocks[hint->allocation])
        return;
    if (hint->kind == UMT_HINT_PREFETCH)
        umt_uvm_take_request(&replay->uvm, block_at(replay, hint->allocation, first), end - first);
    /* A prefetch moves all its blocks, and then each again if it must, to map it. */
    int passes = hint->kind == UMT_HINT_PREFETCH && !hint->on_cpu ? 2 : 1;
    while (passes--)
        for (uint64_t index = first; index < end; index++) {
            struct umt_block *block = block_at(replay, hint->allocation, index);
            uint32_t pages = umt_pages_within(index, hint->offset, hint->bytes);
            if (hint->kind == UMT_HINT_PREFETCH)
                umt_uvm_prefetch(&replay->uvm, block, side, pages);
            else
                umt_uvm_advise(&replay->uvm, block, hint->kind, side, pages);
        }
}

static void take_advice(struct replay *replay, const struct umt_advice *advice)
{
    static const enum umt_hint_kind kinds[] = {
        [UMT_ADVICE_PREFER_HOST] = UMT_HINT_SET_PREFERRED,
        [UMT_ADVICE_PREFER_GPU] = UMT_HINT_SET_PREFERRED,
        [UMT_ADVICE_ACCESSED_BY_GPU] = UMT_HINT_SET_ACCESSED_BY,
        [UMT_ADVICE_READ_MOSTLY] = UMT_HINT_SET_READ_MOSTLY,
        [UMT_ADVICE_PREFETCH] = UMT_HINT_PREFETCH,
    };
    if (!advice->bytes)
        return;
    if (advice->policy == UMT_POLICY_PREFETCH && !advice->offset)
        replay->prefetched_bytes += replay->trace->allocations.items[advice->address].bytes;
    apply_hint(replay, &(struct umt_trace_hint){.kind = kinds[advice->kind],
                                                .allocation = advice->address,
                                                .offset = advice->offset,
                                                .bytes = advice->bytes,
                                                .on_cpu = advice->kind == UMT_ADVICE_PREFER_HOST});
}

/* A plan silences the program's own hints on the allocations that it names. */
static void take_own_hint(struct replay *replay, const struct umt_trace_hint *hint)
{
    const struct umt_trace_allocation *allocation =
        &replay->trace->allocations.items[hint->allocation];
    struct umt_subject subject = umt_subject_of(replay->trace, allocation);
    if (umt_plan_names(replay->plan, &replay->rules, &subject))
        replay->costs->prediction->causes[allocation->object].silenced = true;
    else
        apply_hint(replay, hint);
}

/* The policy's moves are prefetches, to either side. */
static void take_move(struct replay *replay, const struct umt_action *move)
{
    uint64_t bytes = replay->trace->allocations.items[move->address].bytes;
    apply_hint(replay, &(struct umt_trace_hint){.kind = UMT_HINT_PREFETCH,
                                                .allocation = move->address,
                                                .offset = move->offset,
                                                .bytes = UMT_MIN(move->bytes, bytes - move->offset),
                                                .on_cpu = !move->on_device});
}

static void follow_policy(struct replay *replay, const struct umt_trace_op *op)
{
    umt_feed_op(&replay->feed, op);
    replay->prefetched_bytes = 0;
    umt_vec_each (action, &replay->feed.actions) {
        if (action->type == UMT_DO_ADVISE)
            take_advice(replay, &action->advice);
        else if (action->type == UMT_DO_MOVE)
            take_move(replay, action);
    }
    replay->costs->prediction->prefetches_too_much |=
        replay->prefetched_bytes > replay->budget_bytes - replay->fixed_bytes;
}

/* ---- Allocations ---- */

static void allocate(struct replay *replay, uint32_t number)
{
    const struct umt_trace_allocation *allocation = &replay->trace->allocations.items[number];
    if (umt_is_fixed(allocation)) {
        replay->fixed_bytes += umt_taken_bytes(allocation);
        return;
    }
    replay->blocks[number] =
        umt_calloc(umt_block_count(allocation->bytes), sizeof(struct umt_block));
}

static void release(struct replay *replay, uint32_t number)
{
    const struct umt_trace_allocation *allocation = &replay->trace->allocations.items[number];
    if (umt_is_fixed(allocation)) {
        replay->fixed_bytes -= umt_taken_bytes(allocation);
        return;
    }
    for (uint64_t i = 0; i < umt_block_count(allocation->bytes); i++)
        umt_uvm_release(&replay->uvm, &replay->blocks[number][i]);
    free(replay->blocks[number]);
    replay->blocks[number] = NULL;
}

/* ---- Accesses ---- */

static void visit_block(struct replay *replay, const struct umt_block_visit *visit,
                        enum umt_side side)
{
    struct umt_block *block = block_at(replay, visit->allocation, visit->block);
    if (block)
        umt_uvm_touch(&replay->uvm, block, side, visit);
}

/* Serves once each block that is needed at this bin more than `done` times, and charges it for
 * as many more rounds as are done already. Warps whose data are there run ahead of those that
 * wait, so what is resident at the start is served at no cost. False if nothing had to wait. */
static bool serve_round(struct replay *replay, uint32_t bin, unsigned done)
{
    replay->waiting.count = 0;
    umt_vec_each (need, &replay->needs)
        if (need->bins & bin && need->repeats > done &&
            umt_uvm_would_fault(need->block, UMT_SIDE_GPU, &need->use->visit))
            umt_vec_push(&replay->waiting, *need);
    umt_vec_each (need, &replay->waiting) {
        unsigned rounds = done ? UMT_MIN(done, need->repeats - done) : 1;
        replay->costs->weight = replay->costs->op->counted * rounds;
        umt_uvm_touch(&replay->uvm, need->block, UMT_SIDE_GPU, &need->use->visit);
    }
    replay->costs->weight = replay->costs->op->counted;
    return replay->waiting.count;
}

/* Warps with pages of their own start one after another, as their faults are served, so the first
 * have finished when memory is full. If their blocks make room enough, nothing thrashes. */
static void let_first_warps_finish(struct replay *replay)
{
    double lasting_bytes = 0, private_bytes = 0;
    umt_vec_each (need, &replay->needs) {
        lasting_bytes += need->use->lasting ? need->block->bytes : 0;
        private_bytes += need->use->is_private ? need->block->bytes : 0;
    }
    if (lasting_bytes - FINISHED_SHARE * private_bytes > (double)replay->uvm.capacity_bytes)
        return;
    umt_vec_each (need, &replay->needs)
        if (need->use->is_private) {
            need->bins &= -need->bins;
            need->repeats = 1;
        }
}

static void serve_bins(struct replay *replay, const struct umt_trace_op *op)
{
    uint32_t bins = 0;
    bool faults = false;
    replay->needs.count = 0;
    umt_each_use (use, replay->trace, op) {
        struct umt_block *block = block_at(replay, use->visit.allocation, use->visit.block);
        if (!block)
            continue;
        umt_vec_push(&replay->needs, (struct need){block, use, use->bins, use->repeats});
        bins |= use->bins;
        faults |= umt_uvm_would_fault(block, UMT_SIDE_GPU, &use->visit) != 0;
    }
    if (faults)
        let_first_warps_finish(replay);
    for (; faults && bins; bins &= bins - 1)
        for (unsigned done = 0; serve_round(replay, bins & -bins, done);)
            done = done ? 2 * done : 1;
}

static void charge_remote(struct replay *replay, const struct umt_trace_op *op)
{
    umt_each_use (use, replay->trace, op) {
        const struct umt_block *block = block_at(replay, use->visit.allocation, use->visit.block);
        uint32_t remote = block ? use->visit.pages & block->used_remotely : 0;
        if (remote)
            umt_costs_remote(replay->costs, use,
                             (double)umt_bit_count(remote) / umt_bit_count(use->visit.pages));
    }
}

/* Pages count as remote for a whole operation if they are so when it starts, or become so within
 * it. */
static void start_on_gpu(struct replay *replay, const struct umt_trace_op *op)
{
    umt_each_use (use, replay->trace, op) {
        struct umt_block *block = block_at(replay, use->visit.allocation, use->visit.block);
        if (block)
            block->used_remotely = block->readable[UMT_SIDE_GPU] & ~block->resident[UMT_SIDE_GPU];
    }
}

static void run_on_gpu(struct replay *replay, const struct umt_trace_op *op)
{
    start_on_gpu(replay, op);
    for (size_t i = 0; i < op->visit_count; i++)
        visit_block(replay, &replay->trace->visits.items[op->first_visit + i], UMT_SIDE_GPU);
    if (!op->visit_count)
        serve_bins(replay, op);
    charge_remote(replay, op);
}

static void take_op(struct replay *replay, const struct umt_trace_op *op)
{
    switch (op->kind) {
    case UMT_OP_ALLOC:
    case UMT_OP_FREE:
        (op->kind == UMT_OP_ALLOC ? allocate : release)(replay, op->subject);
        umt_uvm_set_capacity(&replay->uvm, replay->budget_bytes - replay->fixed_bytes);
        follow_policy(replay, op);
        break;
    case UMT_OP_HINT:
        take_own_hint(replay, &replay->trace->hints.items[op->subject]);
        break;
    case UMT_OP_LAUNCH:
    case UMT_OP_DEVICE_COPY:
        follow_policy(replay, op);
        run_on_gpu(replay, op);
        break;
    case UMT_OP_HOST_COPY:
    case UMT_OP_CPU_TOUCH:
        follow_policy(replay, op);
        umt_each_use (use, replay->trace, op)
            visit_block(replay, &use->visit, UMT_SIDE_CPU);
        break;
    }
}

static void replay_trace(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                         uint64_t budget)
{
    struct umt_prediction *prediction = costs->prediction;
    const struct umt_trace *trace = prediction->scenario.trace;
    struct replay replay = {
        .trace = trace,
        .plan = plan,
        .rules = umt_plan_index(plan),
        .costs = costs,
        .blocks = umt_calloc(trace->allocations.count, sizeof *replay.blocks),
        .budget_bytes = budget,
    };
    umt_feed_open(&replay.feed, &prediction->scenario, plan, budget);
    umt_uvm_open(&replay.uvm, costs, budget);
    umt_vec_each (op, &trace->ops) {
        if (umt_costs_skips(costs, op))
            continue;
        umt_costs_begin(costs, op);
        replay.uvm.timed = op->kind != UMT_OP_CPU_TOUCH;
        take_op(&replay, op);
        umt_costs_end(costs);
        uint64_t held = UMT_MIN(budget, replay.uvm.held_bytes + replay.fixed_bytes);
        prediction->device_peak_bytes = UMT_MAX(prediction->device_peak_bytes, held);
    }
    umt_feed_close(&replay.feed);
    umt_pattern_index_free(&replay.rules);
    free(replay.blocks);
    umt_vec_free(&replay.needs);
    umt_vec_free(&replay.waiting);
}

/* ---- Plans ---- */

/* By object: some rule acts on it before a launch, and so must know which kernels use it. */
static bool *find_launch_bound(const struct umt_plan *plan, const struct umt_trace *trace)
{
    bool *bound = umt_calloc(trace->objects.count, sizeof *bound);
    struct umt_pattern_index rules = umt_plan_index(plan);
    umt_vec_each (allocation, &trace->allocations) {
        struct umt_subject subject = umt_subject_of(trace, allocation);
        const umt_positions *positions = umt_rules_to_try(&rules, &subject);
        umt_vec_each (position, positions) {
            const struct umt_rule *rule = &plan->rules.items[*position];
            bound[allocation->object] |=
                (rule->policy == UMT_POLICY_DEVICE || rule->policy == UMT_POLICY_PREFETCH ||
                 rule->policy == UMT_POLICY_READ_MOSTLY) &&
                umt_rule_matches(rule, &subject);
        }
    }
    umt_pattern_index_free(&rules);
    return bound;
}

static void add_uses(struct umt_plan *plan, const struct umt_scenario *scenario)
{
    const struct umt_trace *trace = scenario->trace;
    bool *bound = find_launch_bound(plan, trace);
    umt_vec_each (user, &trace->users)
        if (bound[user->object]) {
            struct umt_pair pair = {umt_pattern_literal(trace->object_names.names[user->object]),
                                    umt_strdup(trace->kernel_names.names[user->kernel])};
            umt_vec_push(&plan->uses, pair);
        }
    free(bound);
}

/* However long the trace, the paper's configurations, the policy's prefetches and two packings are
 * tried. */
static void search(struct umt_candidates *candidates)
{
    uint64_t configs = 0;
    while (umt_config_name(configs))
        configs++;
    umt_allow_plans(candidates, configs, MOST_PLANS, 1);
    umt_try_configs(candidates);
    umt_allow_plans(candidates, candidates->tried + 3, MOST_PLANS, 1);
    if (!candidates->options->rules_only) {
        struct umt_plan plan = {0};
        umt_reuse_lines_add(&plan, candidates->scenario);
        umt_candidates_try(candidates, "prefetches by recorded reuse", &plan);
    }
    umt_try_hottest_ranges(candidates);
    umt_try_other_guesses(candidates);
    umt_local_search(candidates);
}

static double lower_bound(const struct umt_scenario *scenario)
{
    double scale = scenario->machine->paging_scale;
    return umt_lower_bound(scenario,
                           (struct umt_move_costs){.moves = true,
                                                   .pages = true,
                                                   .block_seconds = scale * UMT_UVM_CHUNK_SECONDS,
                                                   .unmap_seconds = scale * UMT_UVM_UNMAP_SECONDS});
}

const struct umt_backend_model umt_managed_model = {
    .replay = replay_trace,
    .search = search,
    .lower_bound = lower_bound,
    .complete = add_uses,
};
