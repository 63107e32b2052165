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

void umt_plan_add_group(struct umt_plan *plan, char *pattern, char *group)
{
    umt_vec_push(&plan->groups, (struct umt_pair){pattern, group});
    umt_pattern_index_add(&plan->group_index, pattern, 0);
}

void umt_plan_add_exported(struct umt_plan *plan, char *pattern)
{
    umt_vec_push(&plan->exported, pattern);
    umt_pattern_index_add(&plan->exported_index, pattern, 0);
}

void umt_plan_add_reuse(struct umt_plan *plan, struct umt_reuse_line line)
{
    umt_vec_push(&plan->reuses, line);
    umt_pattern_index_add(&plan->reuse_index, line.kernel, 0);
}

double umt_plan_crossings(const struct umt_plan *plan, const char *kernel, const char *object)
{
    double crossings = -1;
    umt_positions found = {0};
    umt_pattern_index_find(&plan->reuse_index, kernel, 0, &found);
    for (size_t i = 0; i < found.count && crossings < 0; i++) {
        const struct umt_reuse_line *line = &plan->reuses.items[found.items[i]];
        if (umt_pattern_matches(line->pattern, object) && umt_pattern_matches(line->kernel, kernel))
            crossings = line->crossings;
    }
    umt_vec_free(&found);
    return crossings;
}

const char *umt_plan_group(const struct umt_plan *plan, const char *name, const char *declared)
{
    const char *group = NULL;
    umt_positions found = {0};
    umt_pattern_index_find(&plan->group_index, name, 0, &found);
    for (size_t i = 0; i < found.count && !group; i++) {
        const struct umt_pair *line = &plan->groups.items[found.items[i]];
        group = umt_pattern_matches(line->pattern, name) ? line->value : NULL;
    }
    umt_vec_free(&found);
    return group ? group : declared && *declared ? declared : "other";
}

bool umt_plan_exports(const struct umt_plan *plan, const char *name)
{
    bool exports = false;
    umt_positions found = {0};
    umt_pattern_index_find(&plan->exported_index, name, 0, &found);
    for (size_t i = 0; i < found.count && !exports; i++)
        exports = umt_pattern_matches(plan->exported.items[found.items[i]], name);
    umt_vec_free(&found);
    return exports;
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

/* Allocations whose numbers differ by 2^30 share a tag, which costs only a try. */
static uint32_t rule_tag(bool is_group, uint64_t nth)
{
    return (nth ? (uint32_t)nth << 2 | 2 : 0) | is_group;
}

struct umt_pattern_index umt_plan_index(const struct umt_plan *plan)
{
    struct umt_pattern_index index = {0};
    umt_vec_each (rule, &plan->rules)
        umt_pattern_index_add(&index, rule->pattern, rule_tag(rule->is_group, rule->nth));
    return index;
}

const umt_positions *umt_rules_to_try(struct umt_pattern_index *rules,
                                      const struct umt_subject *subject)
{
    umt_positions *found = &rules->found;
    found->count = 0;
    umt_pattern_index_find(rules, subject->name, rule_tag(false, 0), found);
    umt_pattern_index_find(rules, subject->group, rule_tag(true, 0), found);
    if (subject->nth) {
        umt_pattern_index_find(rules, subject->name, rule_tag(false, subject->nth), found);
        umt_pattern_index_find(rules, subject->group, rule_tag(true, subject->nth), found);
    }
    return found;
}

void umt_plan_mark_matches(const struct umt_plan *plan, struct umt_pattern_index *rules,
                           const struct umt_subject *subject, bool *matched)
{
    const umt_positions *positions = umt_rules_to_try(rules, subject);
    umt_vec_each (position, positions)
        if (!matched[*position])
            matched[*position] = umt_rule_matches(&plan->rules.items[*position], subject);
}

bool umt_plan_names(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject)
{
    const umt_positions *positions = umt_rules_to_try(rules, subject);
    umt_vec_each (position, positions)
        if (umt_rule_matches(&plan->rules.items[*position], subject))
            return true;
    return false;
}

static struct umt_span span_of(const struct umt_rule *rule, uint64_t bytes)
{
    struct umt_span span = {0, bytes, rule->policy, rule};
    if (rule->unit != UMT_RANGE_WHOLE) {
        double unit = rule->unit == UMT_RANGE_SHARE ? (double)bytes : 1;
        span.offset = nearest_boundary(rule->begin * unit, bytes);
        span.bytes = UMT_MAX(nearest_boundary(rule->end * unit, bytes), span.offset) - span.offset;
    }
    return span;
}

static uint64_t end_of(const struct umt_span *span)
{
    return span->offset + span->bytes;
}

/* Adds the part of `span` that lies before `end` and past the spans so far. */
static void extend_spans(umt_spans *spans, struct umt_span span, uint64_t end)
{
    struct umt_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
    span.offset = last ? end_of(last) : 0;
    span.bytes = end - span.offset;
    if (last && last->rule == span.rule)
        last->bytes += span.bytes;
    else
        umt_vec_push(spans, span);
}

/* Each byte goes to the first of `count` ranges that holds it. By halves until they are in order,
 * so that many rules for one object take at most n log n. */
static void overlay(const struct umt_span *ranges, size_t count, uint64_t bytes, umt_spans *spans)
{
    static const struct umt_span open;
    spans->count = 0;
    size_t in_order = 1;
    while (in_order < count && ranges[in_order].offset >= end_of(&ranges[in_order - 1]))
        in_order++;
    if (in_order == count) {
        for (size_t i = 0; i < count; i++) {
            if (ranges[i].offset > (i ? end_of(&ranges[i - 1]) : 0))
                extend_spans(spans, open, ranges[i].offset);
            extend_spans(spans, ranges[i], end_of(&ranges[i]));
        }
        if (end_of(&ranges[count - 1]) < bytes)
            extend_spans(spans, open, bytes);
        return;
    }
    umt_spans first = {0}, second = {0};
    overlay(ranges, count / 2, bytes, &first);
    overlay(ranges + count / 2, count - count / 2, bytes, &second);
    for (size_t i = 0, j = 0; i < first.count && j < second.count;) {
        const struct umt_span *upper = &first.items[i], *lower = &second.items[j];
        uint64_t end = UMT_MIN(end_of(upper), end_of(lower));
        extend_spans(spans, upper->rule ? *upper : *lower, end);
        i += end == end_of(upper);
        j += end == end_of(lower);
    }
    umt_vec_free(&first);
    umt_vec_free(&second);
}

void umt_plan_spans(const struct umt_plan *plan, struct umt_pattern_index *rules,
                    const struct umt_subject *subject, umt_spans *spans)
{
    spans->count = 0;
    const umt_positions *positions = umt_rules_to_try(rules, subject);
    umt_vec_each (position, positions) {
        const struct umt_rule *rule = &plan->rules.items[*position];
        if (!subject->bytes || !umt_rule_matches(rule, subject))
            continue;
        struct umt_span range = span_of(rule, subject->bytes);
        if (range.bytes)
            umt_vec_push(spans, range);
        if (range.bytes == subject->bytes)
            break;
    }
    if (!spans->count) {
        umt_vec_push(spans, (struct umt_span){.bytes = subject->bytes});
    } else if (spans->items[0].bytes < subject->bytes) {
        umt_spans ranges = *spans;
        *spans = (umt_spans){0};
        overlay(ranges.items, ranges.count, subject->bytes, spans);
        umt_vec_free(&ranges);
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
        umt_plan_add_group(plan, umt_strdup(pair->pattern), umt_strdup(pair->value));
    umt_vec_each (pair, &from->uses)
        umt_vec_push(&plan->uses, copy_pair(pair));
    umt_vec_each (line, &from->reuses)
        umt_plan_add_reuse(plan,
                           (struct umt_reuse_line){umt_strdup(line->pattern),
                                                   umt_strdup(line->kernel), line->crossings});
    umt_vec_each (pattern, &from->wrappers)
        umt_vec_push(&plan->wrappers, umt_strdup(*pattern));
    umt_vec_each (pattern, &from->exported)
        umt_plan_add_exported(plan, umt_strdup(*pattern));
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
    umt_pattern_index_free(&plan->group_index);
    umt_pattern_index_free(&plan->exported_index);
    umt_pattern_index_free(&plan->reuse_index);
    free(plan->command);
    free(plan->rules.items);
    free(plan->groups.items);
    free(plan->uses.items);
    umt_vec_each (line, &plan->reuses) {
        free(line->pattern);
        free(line->kernel);
    }
    free(plan->reuses.items);
    free(plan->wrappers.items);
    free(plan->exported.items);
    *plan = (struct umt_plan){0};
}
