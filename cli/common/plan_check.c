#include "cli/common/plan_check.h"

#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "support/numbers.h"
#include "support/size.h"

enum { LARGE_SHARE_OF_PEAK = 20, MOST_WARNINGS = 8 };

static bool can_be_placed(enum umt_memory_kind kind)
{
    return kind == UMT_MEMORY_DEVICE || kind == UMT_MEMORY_MANAGED;
}

static bool is_large(const struct umt_summary *summary, const struct umt_object_total *object)
{
    uint64_t least = UMT_MAX(summary->totals.peak_bytes / LARGE_SHARE_OF_PEAK, UMT_BLOCK_BYTES);
    return can_be_placed(object->kind) && !object->exported && object->usage.bytes.peak >= least;
}

static bool speaks_of(const struct umt_rule *rule, const struct umt_summary *summary,
                      const struct umt_object_total *object)
{
    struct umt_subject subject = {.name = object->usage.name,
                                  .group = summary->groups.items[object->group].name,
                                  .nth = UMT_MIN(rule->nth, object->allocations)};
    return umt_rule_matches(rule, &subject);
}

static bool has_rule(const struct umt_summary *summary, const struct umt_object_total *object,
                     const struct umt_plan *plan)
{
    umt_vec_each (rule, &plan->rules)
        if (speaks_of(rule, summary, object))
            return true;
    return false;
}

bool umt_rule_is_used(const struct umt_summary *summary, const struct umt_rule *rule)
{
    umt_vec_each (object, &summary->objects)
        if (can_be_placed(object->kind) && speaks_of(rule, summary, object))
            return true;
    return false;
}

size_t umt_warn_of_unused_rules(const struct umt_summary *summary, const struct umt_rule *rules,
                                size_t count)
{
    const struct umt_plan plan = {.rules = {(struct umt_rule *)rules, count, count}};
    struct umt_pattern_index index = umt_plan_index(&plan);
    bool *used = umt_calloc(count, sizeof *used);
    umt_vec_each (object, &summary->objects) {
        struct umt_subject subject = {.name = object->usage.name,
                                      .group = summary->groups.items[object->group].name};
        for (; can_be_placed(object->kind) && subject.nth <= object->allocations; subject.nth++)
            umt_plan_mark_matches(&plan, &index, &subject, used);
    }
    size_t unused = umt_warn_of_unmatched_rules(rules, used, count);
    umt_pattern_index_free(&index);
    free(used);
    return unused;
}

size_t umt_warn_of_unruled_objects(const struct umt_summary *summary, const struct umt_plan *plan)
{
    size_t unruled = 0;
    umt_vec_each (object, &summary->objects) {
        if (!is_large(summary, object) || has_rule(summary, object, plan))
            continue;
        if (++unruled <= MOST_WARNINGS)
            umt_warn("%s (%s) has no rule, so it took what was left; add one, or tune again",
                     object->usage.name, umt_size_label(object->usage.bytes.peak).text);
    }
    return unruled;
}
