#include "plans/census.h"

#include "plans/shared_blocks.h"

/* What cudaMalloc promises, and so the most that a small allocation is padded to. */
enum { ALIGNMENT = 512 };

struct umt_census {
    struct umt_plan *plan;
    struct umt_pattern_index rules;
    uint64_t exported_bytes, *rule_bytes; /* live now */
    umt_spans spans;
};

struct umt_census *umt_census_create(struct umt_plan *plan)
{
    struct umt_census *census = umt_calloc(1, sizeof *census);
    census->plan = plan;
    census->rules = umt_plan_index(plan);
    census->rule_bytes = umt_calloc(plan->rules.count + 1, sizeof *census->rule_bytes);
    plan->device_bytes = 0;
    umt_vec_each (rule, &plan->rules)
        rule->live_bytes = rule->first_bytes = 0;
    return census;
}

void umt_census_destroy(struct umt_census *census)
{
    if (!census)
        return;
    umt_vec_free(&census->spans);
    umt_pattern_index_free(&census->rules);
    free(census->rule_bytes);
    free(census);
}

static void tally(uint64_t *total, uint64_t bytes, bool adds)
{
    *total = adds ? *total + bytes : *total - bytes;
}

static void count(struct umt_census *census, const struct umt_subject *subject, bool adds)
{
    struct umt_plan *plan = census->plan;
    if (umt_plan_exports(plan, subject->name)) {
        tally(&census->exported_bytes, umt_round_up(subject->bytes, UMT_BLOCK_BYTES), adds);
        return;
    }
    uint64_t unit = subject->bytes > UMT_LARGEST_SHARED_BYTES ? UMT_BLOCK_BYTES : ALIGNMENT;
    umt_plan_spans(plan, &census->rules, subject, &census->spans);
    umt_vec_each (span, &census->spans) {
        if (!span->rule)
            continue;
        size_t index = (size_t)(span->rule - plan->rules.items);
        if (!plan->rules.items[index].first_bytes)
            plan->rules.items[index].first_bytes = subject->bytes;
        if (span->policy == UMT_POLICY_DEVICE)
            tally(&census->rule_bytes[index], umt_round_up(span->bytes, unit), adds);
    }
}

void umt_census_allocate(struct umt_census *census, const struct umt_subject *subject)
{
    struct umt_plan *plan = census->plan;
    count(census, subject, true);
    uint64_t live = census->exported_bytes;
    for (size_t i = 0; i < plan->rules.count; i++) {
        struct umt_rule *rule = &plan->rules.items[i];
        live += census->rule_bytes[i];
        if (rule->policy == UMT_POLICY_DEVICE)
            rule->live_bytes = UMT_MAX(rule->live_bytes, umt_round_up(live, UMT_BLOCK_BYTES));
    }
    plan->device_bytes = UMT_MAX(plan->device_bytes, umt_round_up(live, UMT_BLOCK_BYTES));
}

void umt_census_free(struct umt_census *census, const struct umt_subject *subject)
{
    count(census, subject, false);
}

bool umt_plan_needs_census(const struct umt_plan *plan)
{
    umt_vec_each (rule, &plan->rules)
        if (rule->policy == UMT_POLICY_DEVICE && !rule->live_bytes)
            return true;
    return false;
}
