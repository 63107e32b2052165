#include "plans/size_profile.h"

#include "plans/shared_blocks.h"

/* What cudaMalloc promises, and so the most that a small allocation is padded to. */
enum { ALIGNMENT = 512 };

struct umt_size_profile {
    struct umt_plan *plan;
    struct umt_pattern_index rules;
    uint64_t exported_bytes, *rule_bytes; /* live now */
    umt_spans spans;
};

struct umt_size_profile *umt_size_profile_create(struct umt_plan *plan)
{
    struct umt_size_profile *profile = umt_calloc(1, sizeof *profile);
    profile->plan = plan;
    profile->rules = umt_plan_index(plan);
    profile->rule_bytes = umt_calloc(plan->rules.count + 1, sizeof *profile->rule_bytes);
    plan->device_bytes = 0;
    umt_vec_each (rule, &plan->rules)
        rule->live_bytes = rule->first_bytes = 0;
    return profile;
}

void umt_size_profile_destroy(struct umt_size_profile *profile)
{
    if (!profile)
        return;
    umt_vec_free(&profile->spans);
    umt_pattern_index_free(&profile->rules);
    free(profile->rule_bytes);
    free(profile);
}

static void tally(uint64_t *total, uint64_t bytes, bool adds)
{
    *total = adds ? *total + bytes : *total - bytes;
}

static void count(struct umt_size_profile *profile, const struct umt_subject *subject, bool adds)
{
    struct umt_plan *plan = profile->plan;
    if (umt_plan_exports(plan, subject->name)) {
        tally(&profile->exported_bytes, umt_round_up(subject->bytes, UMT_BLOCK_BYTES), adds);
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
            tally(&profile->rule_bytes[index], umt_round_up(span->bytes, unit), adds);
    }
}

void umt_size_profile_allocate(struct umt_size_profile *profile, const struct umt_subject *subject)
{
    struct umt_plan *plan = profile->plan;
    count(profile, subject, true);
    uint64_t live = profile->exported_bytes;
    for (size_t i = 0; i < plan->rules.count; i++) {
        struct umt_rule *rule = &plan->rules.items[i];
        live += profile->rule_bytes[i];
        if (rule->policy == UMT_POLICY_DEVICE)
            rule->live_bytes = UMT_MAX(rule->live_bytes, umt_round_up(live, UMT_BLOCK_BYTES));
    }
    plan->device_bytes = UMT_MAX(plan->device_bytes, umt_round_up(live, UMT_BLOCK_BYTES));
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
