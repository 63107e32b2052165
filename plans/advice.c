#include "plans/advice.h"

#include "plans/placement.h"
#include "support/numbers.h"

/* An allocation that some rule speaks of. */
struct governed {
    struct umt_subject subject;
    uint64_t address, serial;
    umt_spans spans;
    struct umt_placement placement;
    bool has_listed_users, was_used, is_freed;
    bool awaits_launch; /* some span still needs a call before a launch */
};

typedef UMT_VEC(uint64_t) serial_list;

/* Allocations that the plan lists for one kernel, and that may await its launch. */
struct audience {
    serial_list members;
    uint64_t next_serial; /* earlier ones have been considered */
};

struct umt_adviser {
    /* The plan, and the same with `host` for all but `device`, so that only those compete. */
    struct umt_plan plan, device_plan;
    struct umt_placer *placer;
    uint64_t budget_bytes;
    struct umt_pattern_index rules, uses;
    struct umt_pattern_index uses_by_kernel; /* tagged by kernel_tag */
    struct umt_names listed_kernels;
    UMT_VEC(struct governed) live; /* by serial; freed ones stay until they are half of all */
    struct umt_map serials;        /* by address */
    uint64_t next_serial;
    size_t awaiting_count, freed_count;
    struct umt_names kernels;
    UMT_VEC(struct audience) audiences; /* by kernel */
    serial_list due;
};

struct outlet {
    umt_advice_sink *sink;
    void *receiver;
    uint64_t request_bytes;   /* the driver moves a request twice if it does not fit */
    uint64_t allowance_bytes; /* what this launch may still prefetch */
};

/* 0 for a kernel that no `uses` line spells out. */
static uint32_t kernel_tag(const struct umt_adviser *adviser, const char *kernel)
{
    size_t number;
    return umt_names_find(&adviser->listed_kernels, kernel, &number) ? (uint32_t)number + 1 : 0;
}

struct umt_adviser *umt_adviser_create(const struct umt_plan *plan, uint64_t budget_bytes)
{
    struct umt_adviser *adviser = umt_calloc(1, sizeof *adviser);
    umt_plan_append(&adviser->plan, plan);
    adviser->rules = umt_plan_index(plan);
    umt_vec_each (use, &plan->uses) {
        if (!strpbrk(use->value, UMT_GLOB_SIGNS))
            umt_names_intern(&adviser->listed_kernels, use->value);
        umt_pattern_index_add(&adviser->uses, use->pattern, 0);
        umt_pattern_index_add(&adviser->uses_by_kernel, use->pattern,
                              kernel_tag(adviser, use->value));
    }
    struct umt_plan without_uses = *plan;
    without_uses.uses.count = 0;
    umt_plan_append(&adviser->device_plan, &without_uses);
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
    adviser->awaiting_count -= allocation->awaits_launch;
    allocation->awaits_launch = false;
    allocation->is_freed = true;
    umt_placer_release(adviser->placer, &allocation->placement);
    umt_vec_free(&allocation->spans);
}

void umt_adviser_destroy(struct umt_adviser *adviser)
{
    if (!adviser)
        return;
    umt_vec_each (allocation, &adviser->live)
        if (!allocation->is_freed)
            forget(adviser, allocation);
    umt_vec_free(&adviser->live);
    umt_vec_each (audience, &adviser->audiences)
        umt_vec_free(&audience->members);
    umt_vec_free(&adviser->audiences);
    umt_vec_free(&adviser->due);
    umt_names_free(&adviser->kernels);
    umt_map_free(&adviser->serials);
    umt_pattern_index_free(&adviser->rules);
    umt_pattern_index_free(&adviser->uses);
    umt_pattern_index_free(&adviser->uses_by_kernel);
    umt_names_free(&adviser->listed_kernels);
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
    const struct umt_span *span = ruled->items;
    const struct umt_piece *piece = allocation->placement.pieces.items;
    for (uint64_t offset = 0, end; offset < allocation->subject.bytes; offset = end) {
        end = UMT_MIN(span->offset + span->bytes, piece->offset + piece->bytes);
        bool overflows = span->policy == UMT_POLICY_DEVICE && !piece->on_device;
        append_span(&allocation->spans, offset, end, overflows ? UMT_POLICY_HOST : span->policy);
        span += end == span->offset + span->bytes;
        piece += end == piece->offset + piece->bytes;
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

/* Whether the plan lists this kernel among the object's users; for NULL, any kernel. */
static bool is_listed(struct umt_adviser *adviser, const char *name, const char *kernel)
{
    struct umt_pattern_index *index = kernel ? &adviser->uses_by_kernel : &adviser->uses;
    uint32_t tag = kernel ? kernel_tag(adviser, kernel) : 0;
    index->found.count = 0;
    umt_pattern_index_find(index, name, 0, &index->found);
    if (tag)
        umt_pattern_index_find(index, name, tag, &index->found);
    umt_vec_each (position, &index->found) {
        const struct umt_pair *use = &adviser->plan.uses.items[*position];
        if ((!kernel || umt_pattern_matches(use->value, kernel)) &&
            umt_pattern_matches(use->pattern, name))
            return true;
    }
    return false;
}

void umt_adviser_allocate(struct umt_adviser *adviser, const struct umt_subject *subject,
                          uint64_t address, umt_advice_sink *sink, void *receiver)
{
    struct governed allocation = {.subject = *subject, .address = address};
    if (!umt_plan_names(&adviser->plan, &adviser->rules, subject) ||
        !umt_placer_place(adviser->placer, subject, &allocation.placement))
        return;

    umt_spans ruled = {0};
    umt_plan_spans(&adviser->plan, &adviser->rules, subject, &ruled);
    settle_spans(&allocation, &ruled);
    umt_vec_free(&ruled);
    allocation.has_listed_users = is_listed(adviser, subject->name, NULL);
    advise_at_birth(&(struct outlet){.sink = sink, .receiver = receiver}, &allocation);
    *umt_map_at(&adviser->serials, address) = allocation.serial = adviser->next_serial++;
    adviser->awaiting_count += allocation.awaits_launch;
    umt_vec_push(&adviser->live, allocation);
}

/* The place in `live` of the first allocation from this serial on. */
static size_t place_of(const struct umt_adviser *adviser, uint64_t serial)
{
    size_t low = 0, high = adviser->live.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (adviser->live.items[middle].serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL unless it lives, and awaits a launch. */
static struct governed *awaiting(const struct umt_adviser *adviser, uint64_t serial)
{
    size_t place = place_of(adviser, serial);
    struct governed *allocation = place < adviser->live.count ? &adviser->live.items[place] : NULL;
    return allocation && allocation->serial == serial && allocation->awaits_launch ? allocation
                                                                                   : NULL;
}

void umt_adviser_free(struct umt_adviser *adviser, uint64_t address)
{
    const uint64_t *serial = umt_map_find(&adviser->serials, address);
    if (!serial)
        return;
    size_t place = place_of(adviser, *serial);
    forget(adviser, &adviser->live.items[place]);
    umt_map_remove(&adviser->serials, address);
    if (2 * ++adviser->freed_count < adviser->live.count)
        return;
    size_t kept = 0;
    umt_vec_each (allocation, &adviser->live)
        if (!allocation->is_freed)
            adviser->live.items[kept++] = *allocation;
    adviser->live.count = kept;
    adviser->freed_count = 0;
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

/* Brings the kernel's audience up to date, and adds it to what is due. */
static void call_audience(struct umt_adviser *adviser, const char *kernel)
{
    size_t number = umt_names_intern(&adviser->kernels, kernel), kept = 0;
    if (number == adviser->audiences.count)
        umt_vec_push(&adviser->audiences, (struct audience){0});
    struct audience *audience = &adviser->audiences.items[number];
    for (size_t i = place_of(adviser, audience->next_serial); i < adviser->live.count; i++) {
        const struct governed *allocation = &adviser->live.items[i];
        if (allocation->awaits_launch && is_listed(adviser, allocation->subject.name, kernel))
            umt_vec_push(&audience->members, allocation->serial);
    }
    audience->next_serial = adviser->next_serial;
    umt_vec_each (serial, &audience->members)
        if (awaiting(adviser, *serial)) {
            umt_vec_push(&adviser->due, *serial);
            audience->members.items[kept++] = *serial;
        }
    audience->members.count = kept;
}

static void call_pointed(struct umt_adviser *adviser, uint64_t address)
{
    const uint64_t *serial = umt_map_find(&adviser->serials, address);
    const struct governed *allocation = serial ? awaiting(adviser, *serial) : NULL;
    if (allocation && !allocation->has_listed_users)
        umt_vec_push(&adviser->due, *serial);
}

static int ascending(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

void umt_adviser_launch(struct umt_adviser *adviser, const char *kernel, const uint64_t *pointed,
                        size_t pointed_count, umt_advice_sink *sink, void *receiver)
{
    adviser->due.count = 0;
    if (!kernel) {
        umt_vec_each (allocation, &adviser->live)
            if (allocation->awaits_launch)
                umt_vec_push(&adviser->due, allocation->serial);
    } else if (adviser->awaiting_count) {
        call_audience(adviser, kernel);
        for (size_t i = 0; i < pointed_count; i++)
            call_pointed(adviser, pointed[i]);
    }
    umt_vec_sort(&adviser->due, ascending);

    uint64_t half_budget = umt_round_down(adviser->budget_bytes / 2, UMT_BLOCK_BYTES);
    struct outlet outlet = {sink, receiver, UMT_MAX(half_budget, UMT_BLOCK_BYTES),
                            adviser->budget_bytes};
    umt_vec_each (serial, &adviser->due)
        if (serial == adviser->due.items || *serial != serial[-1]) {
            struct governed *allocation = &adviser->live.items[place_of(adviser, *serial)];
            advise_at_use(&outlet, allocation);
            adviser->awaiting_count -= !allocation->awaits_launch;
        }
}

const char *umt_adviser_governed(const struct umt_adviser *adviser, uint64_t address)
{
    umt_vec_each (allocation, &adviser->live)
        if (!allocation->is_freed && address - allocation->address < allocation->subject.bytes)
            return allocation->subject.name;
    return NULL;
}
