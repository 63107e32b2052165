#include "plans/plan.h"

#include <fnmatch.h>
#include <math.h>

#include "support/numbers.h"
#include "support/text.h"

const char *umt_policy_name(enum umt_policy policy)
{
    static const char *const names[UMT_POLICY_COUNT] = {
        "none", "host", "device", "accessed-by", "prefer-host", "read-mostly", "prefetch"};
    return names[policy];
}

char *umt_pattern_literal(const char *name)
{
    struct umt_text pattern = {0};
    umt_text_append(&pattern, "", 0);
    for (; *name; name++) {
        if (strchr(UMT_GLOB_SIGNS, *name))
            umt_text_append(&pattern, "\\", 1);
        umt_text_append(&pattern, name, 1);
    }
    return pattern.chars;
}

bool umt_pattern_matches(const char *pattern, const char *name)
{
    /* Most patterns are plain names, and a plan may hold thousands. */
    for (; *pattern && *pattern == *name && !strchr(UMT_GLOB_SIGNS, *pattern); name++)
        pattern++;
    if (!*pattern || !strchr(UMT_GLOB_SIGNS, *pattern))
        return *pattern == *name;
    return fnmatch(pattern, name, 0) == 0 || (!strchr(pattern, '\\') && !strcmp(pattern, name));
}

const char *umt_plan_group(const struct umt_plan *plan, const char *name, const char *declared)
{
    umt_vec_each (pair, &plan->groups)
        if (umt_pattern_matches(pair->pattern, name))
            return pair->value;
    return declared && *declared ? declared : "other";
}

bool umt_plan_exports(const struct umt_plan *plan, const char *name)
{
    umt_vec_each (pattern, &plan->exported)
        if (umt_pattern_matches(*pattern, name))
            return true;
    return false;
}

bool umt_rule_matches(const struct umt_rule *rule, const struct umt_subject *subject)
{
    return (!rule->nth || rule->nth == subject->nth) &&
           umt_pattern_matches(rule->pattern, rule->is_group ? subject->group : subject->name);
}

/* A block belongs to the range that holds its middle. */
static uint64_t nearest_boundary(double offset, uint64_t bytes)
{
    uint64_t last_block = umt_round_down(bytes - 1, UMT_BLOCK_BYTES);
    if (offset > ((double)last_block + (double)bytes) / 2)
        return bytes;
    double blocks = ceil(fmax(offset / UMT_BLOCK_BYTES - 0.5, 0));
    return (uint64_t)blocks * UMT_BLOCK_BYTES;
}

static void cut_at(umt_spans *spans, uint64_t offset)
{
    for (size_t i = 0; i < spans->count; i++) {
        struct umt_span rest = spans->items[i];
        if (rest.rule || offset <= rest.offset || offset >= rest.offset + rest.bytes)
            continue;
        spans->items[i].bytes = offset - rest.offset;
        rest.bytes -= offset - rest.offset;
        rest.offset = offset;
        umt_vec_insert(spans, i + 1, rest);
        return;
    }
}

/* Gives the rule what is still open in its range, and returns how many bytes that was. */
static uint64_t apply_rule(const struct umt_rule *rule, uint64_t bytes, umt_spans *spans)
{
    uint64_t begin = 0, end = bytes, taken = 0;
    if (rule->unit != UMT_RANGE_WHOLE) {
        double unit = rule->unit == UMT_RANGE_SHARE ? (double)bytes : 1;
        begin = nearest_boundary(rule->begin * unit, bytes);
        end = nearest_boundary(rule->end * unit, bytes);
    }
    if (begin >= end)
        return 0;
    cut_at(spans, begin);
    cut_at(spans, end);
    umt_vec_each (span, spans) {
        if (span->rule || span->offset < begin || span->offset >= end)
            continue;
        span->rule = rule;
        span->policy = rule->policy;
        taken += span->bytes;
    }
    return taken;
}

struct umt_pattern_index umt_plan_index(const struct umt_plan *plan)
{
    struct umt_pattern_index index = {0};
    umt_vec_each (rule, &plan->rules)
        umt_pattern_index_add(&index, rule->is_group ? NULL : rule->pattern);
    return index;
}

bool umt_plan_names(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject)
{
    const umt_positions *positions = umt_pattern_index_find(rules, subject->name);
    umt_vec_each (position, positions)
        if (umt_rule_matches(&plan->rules.items[*position], subject))
            return true;
    return false;
}

void umt_plan_spans(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject, umt_spans *spans)
{
    spans->count = 0;
    umt_vec_push(spans, (struct umt_span){.bytes = subject->bytes});
    uint64_t open_bytes = subject->bytes;
    const umt_positions *positions = umt_pattern_index_find(rules, subject->name);
    for (size_t i = 0; open_bytes && i < positions->count; i++) {
        const struct umt_rule *rule = &plan->rules.items[positions->items[i]];
        if (umt_rule_matches(rule, subject))
            open_bytes -= apply_rule(rule, subject->bytes, spans);
    }
}

static struct umt_pair copy_pair(const struct umt_pair *pair)
{
    return (struct umt_pair){umt_strdup(pair->pattern), umt_strdup(pair->value)};
}

void umt_plan_append(struct umt_plan *plan, const struct umt_plan *from)
{
    plan->backend = from->backend ? from->backend : plan->backend;
    plan->budget_bytes = from->budget_bytes ? from->budget_bytes : plan->budget_bytes;
    plan->peak_bytes = from->peak_bytes ? from->peak_bytes : plan->peak_bytes;
    plan->device_bytes = from->device_bytes ? from->device_bytes : plan->device_bytes;
    if (from->command && !plan->command)
        plan->command = umt_strdup(from->command);
    umt_vec_each (rule, &from->rules) {
        struct umt_rule copy = *rule;
        copy.pattern = umt_strdup(rule->pattern);
        copy.reason = rule->reason ? umt_strdup(rule->reason) : NULL;
        umt_vec_push(&plan->rules, copy);
    }
    umt_vec_each (pair, &from->groups)
        umt_vec_push(&plan->groups, copy_pair(pair));
    umt_vec_each (pair, &from->uses)
        umt_vec_push(&plan->uses, copy_pair(pair));
    umt_vec_each (pattern, &from->wrappers)
        umt_vec_push(&plan->wrappers, umt_strdup(*pattern));
    umt_vec_each (pattern, &from->exported)
        umt_vec_push(&plan->exported, umt_strdup(*pattern));
}

static void free_pair(struct umt_pair *pair)
{
    free(pair->pattern);
    free(pair->value);
}

void umt_plan_free(struct umt_plan *plan)
{
    umt_vec_each (rule, &plan->rules) {
        free(rule->pattern);
        free(rule->reason);
    }
    umt_vec_each (pair, &plan->groups)
        free_pair(pair);
    umt_vec_each (pair, &plan->uses)
        free_pair(pair);
    umt_vec_each (pattern, &plan->wrappers)
        free(*pattern);
    umt_vec_each (pattern, &plan->exported)
        free(*pattern);
    free(plan->command);
    free(plan->rules.items);
    free(plan->groups.items);
    free(plan->uses.items);
    free(plan->wrappers.items);
    free(plan->exported.items);
    *plan = (struct umt_plan){0};
}
