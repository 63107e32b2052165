#include "plans/advice.h"

#include "plans/placement.h"
#include "support/numbers.h"

/* An allocation that some rule speaks of. */
struct governed {
    struct umt_subject subject;
    uint64_t address;
    umt_spans spans;
    struct umt_placement placement;
    bool has_listed_users, was_used;
    bool awaits_launch; /* some span still needs a call before a launch */
};

struct umt_adviser {
    /* The plan, and the same with `host` for all but `device`, so that only those compete. */
    struct umt_plan plan, device_plan;
    struct umt_placer *placer;
    uint64_t budget_bytes;
    UMT_VEC(struct governed) live;
};

struct outlet {
    umt_advice_sink *sink;
    void *receiver;
    uint64_t request_bytes;   /* the driver moves a request twice if it does not fit */
    uint64_t allowance_bytes; /* what this launch may still prefetch */
};

struct umt_adviser *umt_adviser_create(const struct umt_plan *plan, uint64_t budget_bytes)
{
    struct umt_adviser *adviser = umt_calloc(1, sizeof *adviser);
    umt_plan_append(&adviser->plan, plan);
    umt_plan_append(&adviser->device_plan, plan);
    umt_vec_each (rule, &adviser->device_plan.rules)
        if (rule->policy != UMT_POLICY_DEVICE)
            rule->policy = UMT_POLICY_HOST;
    umt_plan_add_policy(&adviser->device_plan, "*=host", NULL);
    adviser->placer = umt_placer_create(&adviser->device_plan, budget_bytes, 1);
    adviser->budget_bytes = budget_bytes;
    return adviser;
}

static void forget(struct umt_adviser *adviser, struct governed *allocation)
{
    umt_placer_release(adviser->placer, &allocation->placement);
    umt_vec_free(&allocation->spans);
}

void umt_adviser_destroy(struct umt_adviser *adviser)
{
    if (!adviser)
        return;
    umt_vec_each (allocation, &adviser->live)
        forget(adviser, allocation);
    umt_vec_free(&adviser->live);
    umt_placer_destroy(adviser->placer);
    umt_plan_free(&adviser->device_plan);
    umt_plan_free(&adviser->plan);
    free(adviser);
}

static void append_span(umt_spans *spans, uint64_t begin, uint64_t end, enum umt_policy policy)
{
    if (begin >= end)
        return;
    if (spans->count && spans->items[spans->count - 1].policy == policy)
        spans->items[spans->count - 1].bytes += end - begin;
    else
        umt_vec_push(spans, (struct umt_span){begin, end - begin, policy, NULL});
}

/* Cuts the rules' spans where the placer changes sides, and joins neighbours of one policy. */
static void settle_spans(struct governed *allocation, const umt_spans *ruled)
{
    umt_vec_each (span, ruled)
        umt_vec_each (piece, &allocation->placement.pieces) {
            bool overflows = span->policy == UMT_POLICY_DEVICE && !piece->on_device;
            append_span(&allocation->spans, UMT_MAX(span->offset, piece->offset),
                        UMT_MIN(span->offset + span->bytes, piece->offset + piece->bytes),
                        overflows ? UMT_POLICY_HOST : span->policy);
        }
}

static void give(const struct outlet *outlet, enum umt_advice_kind kind,
                 const struct governed *allocation, const struct umt_span *span)
{
    struct umt_advice advice = {
        kind, span->policy, &allocation->subject, allocation->address, span->offset, span->bytes};
    outlet->sink(outlet->receiver, &advice);
}

static void advise_at_birth(const struct outlet *outlet, struct governed *allocation)
{
    umt_vec_each (span, &allocation->spans) {
        enum umt_policy policy = span->policy;
        if (policy == UMT_POLICY_HOST || policy == UMT_POLICY_PREFER_HOST)
            give(outlet, UMT_ADVICE_PREFER_HOST, allocation, span);
        if (policy == UMT_POLICY_HOST || policy == UMT_POLICY_ACCESSED_BY)
            give(outlet, UMT_ADVICE_ACCESSED_BY_GPU, allocation, span);
        if (policy == UMT_POLICY_DEVICE)
            give(outlet, UMT_ADVICE_PREFER_GPU, allocation, span);
        allocation->awaits_launch |= policy == UMT_POLICY_DEVICE || policy == UMT_POLICY_PREFETCH ||
                                     policy == UMT_POLICY_READ_MOSTLY;
    }
}

void umt_adviser_allocate(struct umt_adviser *adviser, const struct umt_subject *subject,
                          uint64_t address, umt_advice_sink *sink, void *receiver)
{
    struct governed allocation = {.subject = *subject, .address = address};
    bool is_named = false;
    umt_vec_each (rule, &adviser->plan.rules)
        is_named = is_named || umt_rule_matches(rule, subject);
    if (!is_named || !umt_placer_place(adviser->placer, subject, &allocation.placement))
        return;

    umt_spans ruled = {0};
    umt_plan_spans(&adviser->plan, subject, &ruled);
    settle_spans(&allocation, &ruled);
    umt_vec_free(&ruled);
    umt_vec_each (use, &adviser->plan.uses)
        allocation.has_listed_users |= umt_pattern_matches(use->pattern, subject->name);
    advise_at_birth(&(struct outlet){.sink = sink, .receiver = receiver}, &allocation);
    umt_vec_push(&adviser->live, allocation);
}

void umt_adviser_free(struct umt_adviser *adviser, uint64_t address)
{
    for (size_t i = adviser->live.count; i-- > 0;)
        if (adviser->live.items[i].address == address) {
            forget(adviser, &adviser->live.items[i]);
            umt_vec_remove(&adviser->live, i);
            return;
        }
}

void umt_adviser_charge(struct umt_adviser *adviser, int64_t bytes)
{
    umt_placer_charge(adviser->placer, bytes);
}

static void prefetch(struct outlet *outlet, const struct governed *allocation, struct umt_span span)
{
    uint64_t bytes = UMT_MIN(span.bytes, outlet->allowance_bytes), end = span.offset + bytes;
    outlet->allowance_bytes -= bytes;
    for (; span.offset < end; span.offset += span.bytes) {
        span.bytes = UMT_MIN(end - span.offset, outlet->request_bytes);
        give(outlet, UMT_ADVICE_PREFETCH, allocation, &span);
    }
}

static void advise_at_use(struct outlet *outlet, struct governed *allocation)
{
    allocation->awaits_launch = false;
    umt_vec_each (span, &allocation->spans) {
        bool is_first = !allocation->was_used;
        if (span->policy == UMT_POLICY_READ_MOSTLY && is_first)
            give(outlet, UMT_ADVICE_READ_MOSTLY, allocation, span);
        if (span->policy == UMT_POLICY_PREFETCH || (span->policy == UMT_POLICY_DEVICE && is_first))
            prefetch(outlet, allocation, *span);
        allocation->awaits_launch |= span->policy == UMT_POLICY_PREFETCH;
    }
    allocation->was_used = true;
}

static bool is_among(uint64_t address, const uint64_t *pointed, size_t count)
{
    while (count && pointed[count - 1] != address)
        count--;
    return count > 0;
}

void umt_adviser_launch(struct umt_adviser *adviser, const char *kernel, const uint64_t *pointed,
                        size_t pointed_count, umt_advice_sink *sink, void *receiver)
{
    uint64_t half_budget = umt_round_down(adviser->budget_bytes / 2, UMT_BLOCK_BYTES);
    struct outlet outlet = {sink, receiver, UMT_MAX(half_budget, UMT_BLOCK_BYTES),
                            adviser->budget_bytes};
    umt_vec_each (allocation, &adviser->live) {
        if (!allocation->awaits_launch)
            continue;
        if (!kernel || (allocation->has_listed_users
                            ? umt_plan_uses(&adviser->plan, allocation->subject.name, kernel)
                            : is_among(allocation->address, pointed, pointed_count)))
            advise_at_use(&outlet, allocation);
    }
}

const char *umt_adviser_governed(const struct umt_adviser *adviser, uint64_t address)
{
    umt_vec_each (allocation, &adviser->live)
        if (address - allocation->address < allocation->subject.bytes)
            return allocation->subject.name;
    return NULL;
}
