#include "plans/size_profile.h"

#include "plans/shared_blocks.h"

/* What cudaMalloc promises, and so the most that a small allocation is padded to. */
enum { ALIGNMENT = 512 };

/* A run of changes to a sum: where it ends, and the highest that it gets on the way. */
struct change {
    int64_t sum, peak;
};

/* Leaf i of a binary tree follows the bytes that rule i and those above it hold. An inner node
 * keeps the changes that are due to all its leaves, so one change takes log n steps. */
struct umt_size_profile {
    struct umt_plan *plan;
    struct umt_pattern_index rules;
    size_t leaves;        /* a power of two, above the count of rules */
    struct change *nodes; /* from 1; the children of i are 2i and 2i + 1 */
    umt_spans spans;
};

struct umt_size_profile *umt_size_profile_create(struct umt_plan *plan)
{
    struct umt_size_profile *profile = umt_calloc(1, sizeof *profile);
    profile->plan = plan;
    profile->rules = umt_plan_index(plan);
    for (profile->leaves = 1; profile->leaves <= plan->rules.count;)
        profile->leaves *= 2;
    profile->nodes = umt_calloc(2 * profile->leaves, sizeof *profile->nodes);
    plan->device_bytes = 0;
    umt_vec_each (rule, &plan->rules)
        rule->live_bytes = rule->first_bytes = 0;
    return profile;
}

static void append(struct change *earlier, struct change later)
{
    earlier->peak = UMT_MAX(earlier->peak, earlier->sum + later.peak);
    earlier->sum += later.sum;
}

static void pass_down(struct change *nodes, size_t node)
{
    append(&nodes[2 * node], nodes[node]);
    append(&nodes[2 * node + 1], nodes[node]);
    nodes[node] = (struct change){0};
}

/* Changes what is held by the rule `first`, and so the sums of all rules from it on. */
static void tally(struct umt_size_profile *profile, size_t first, uint64_t bytes, bool adds)
{
    struct change change = {adds ? (int64_t)bytes : -(int64_t)bytes, adds ? (int64_t)bytes : 0};
    size_t node = 1;
    for (size_t half = profile->leaves / 2; half; half /= 2) {
        pass_down(profile->nodes, node);
        if (!(first & half))
            append(&profile->nodes[2 * node + 1], change);
        node = 2 * node + ((first & half) != 0);
    }
    append(&profile->nodes[node], change);
}

static uint64_t peak_at(const struct umt_size_profile *profile, size_t leaf)
{
    return umt_round_up((uint64_t)profile->nodes[profile->leaves + leaf].peak, UMT_BLOCK_BYTES);
}

void umt_size_profile_destroy(struct umt_size_profile *profile)
{
    if (!profile)
        return;
    struct umt_plan *plan = profile->plan;
    for (size_t node = 1; node < profile->leaves; node++)
        pass_down(profile->nodes, node);
    for (size_t i = 0; i < plan->rules.count; i++)
        if (plan->rules.items[i].policy == UMT_POLICY_DEVICE)
            plan->rules.items[i].live_bytes = peak_at(profile, i);
    plan->device_bytes = peak_at(profile, plan->rules.count);
    umt_vec_free(&profile->spans);
    umt_pattern_index_free(&profile->rules);
    free(profile->nodes);
    free(profile);
}

static void count(struct umt_size_profile *profile, const struct umt_subject *subject, bool adds)
{
    struct umt_plan *plan = profile->plan;
    if (umt_plan_exports(plan, subject->name)) {
        tally(profile, 0, umt_round_up(subject->bytes, UMT_BLOCK_BYTES), adds);
        return;
    }
    uint64_t unit = subject->bytes > UMT_LARGEST_SHARED_BYTES ? UMT_BLOCK_BYTES : ALIGNMENT;
    umt_plan_spans(plan, &profile->rules, subject, &profile->spans);
    umt_vec_each (span, &profile->spans) {
        if (!span->rule)
            continue;
        size_t index = (size_t)(span->rule - plan->rules.items);
        if (!plan->rules.items[index].first_bytes)
            plan->rules.items[index].first_bytes = subject->bytes;
        if (span->policy == UMT_POLICY_DEVICE)
            tally(profile, index, umt_round_up(span->bytes, unit), adds);
    }
}

void umt_size_profile_allocate(struct umt_size_profile *profile, const struct umt_subject *subject)
{
    count(profile, subject, true);
}

void umt_size_profile_free(struct umt_size_profile *profile, const struct umt_subject *subject)
{
    count(profile, subject, false);
}

bool umt_plan_needs_size_profile(const struct umt_plan *plan)
{
    umt_vec_each (rule, &plan->rules)
        if (rule->policy == UMT_POLICY_DEVICE && !rule->live_bytes)
            return true;
    return false;
}
