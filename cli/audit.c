#include "cli/audit.h"

#include "cli/terminal.h"
#include "model/print.h"
#include "plans/census.h"
#include "recording/reader.h"
#include "support/numbers.h"
#include "support/size.h"

enum { LARGE_SHARE_OF_PEAK = 20, MOST_WARNINGS = 8 };

static bool can_be_placed(enum umt_memory_kind kind)
{
    return kind == UMT_MEMORY_DEVICE || kind == UMT_MEMORY_MANAGED;
}

bool umt_object_is_large(const struct umt_summary *summary, const struct umt_object_total *object)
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

bool umt_object_has_rule(const struct umt_summary *summary, const struct umt_object_total *object,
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

static void warn_of_rule(const struct umt_rule *rule)
{
    char *text = umt_rule_text(rule);
    umt_warn("the rule `%s` matched nothing; `umtune show` lists a recording's names", text);
    free(text);
}

size_t umt_warn_of_unused_rules(const struct umt_summary *summary, const struct umt_rule *rules,
                                size_t count)
{
    size_t unused = 0;
    for (size_t i = 0; i < count; i++)
        if (!umt_rule_is_used(summary, &rules[i]) && ++unused <= MOST_WARNINGS)
            warn_of_rule(&rules[i]);
    if (unused > MOST_WARNINGS)
        umt_warn("%zu more rules matched nothing", unused - MOST_WARNINGS);
    return unused;
}

size_t umt_warn_of_unruled_objects(const struct umt_summary *summary, const struct umt_plan *plan)
{
    size_t unruled = 0;
    umt_vec_each (object, &summary->objects) {
        if (!umt_object_is_large(summary, object) || umt_object_has_rule(summary, object, plan))
            continue;
        if (++unruled <= MOST_WARNINGS)
            umt_warn("%s (%s) has no rule, so it took what was left; add one, or tune again",
                     object->usage.name, umt_size_label(object->usage.bytes.peak).text);
    }
    return unruled;
}

/* One recording, replayed into a census. */
struct replay {
    struct umt_census *census;
    const struct umt_plan *plan;
    UMT_VEC(struct umt_subject) objects; /* `nth` counts the allocations so far */
    struct umt_map live;                 /* allocation to subject */
    struct umt_names strings;
};

static const char *keep(struct replay *replay, const char *text)
{
    size_t number = umt_names_intern(&replay->strings, text);
    return replay->strings.names[number];
}

static void end_allocation(struct replay *replay, struct umt_subject *subject)
{
    if (subject)
        umt_census_free(replay->census, subject);
    free(subject);
}

static void replay_event(struct replay *replay, const struct umt_event *event)
{
    if (event->type == UMT_EVENT_OBJECT) {
        const char *group = umt_plan_group(replay->plan, event->object.name, event->object.group);
        umt_vec_push(&replay->objects,
                     (struct umt_subject){.name = keep(replay, event->object.name),
                                          .group = keep(replay, group)});
    } else if (event->type == UMT_EVENT_ALLOC && can_be_placed(event->alloc.kind) &&
               event->alloc.object < replay->objects.count) {
        struct umt_subject *subject = umt_calloc(1, sizeof *subject);
        replay->objects.items[event->alloc.object].nth++;
        *subject = replay->objects.items[event->alloc.object];
        subject->bytes = event->alloc.bytes;
        umt_map_put_pointer(&replay->live, event->alloc.id, subject);
        umt_census_allocate(replay->census, subject);
    } else if (event->type == UMT_EVENT_FREE) {
        end_allocation(replay, umt_map_pointer(&replay->live, event->ref.id));
        umt_map_remove(&replay->live, event->ref.id);
    }
}

static bool replay_file(struct replay replay, const char *path, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(path, err);
    if (!reader)
        return false;
    for (struct umt_event event; umt_reader_next(reader, &event);)
        replay_event(&replay, &event);
    umt_reader_close(reader);
    for (size_t i = 0; i < replay.live.capacity; i++)
        if (replay.live.entries[i].used)
            end_allocation(&replay, umt_map_pointer(&replay.live, replay.live.entries[i].key));
    umt_map_free(&replay.live);
    umt_vec_free(&replay.objects);
    umt_names_free(&replay.strings);
    return true;
}

bool umt_plan_take_census(struct umt_plan *plan, const char *const *paths, size_t count,
                          struct umt_error *err)
{
    struct replay empty = {.census = umt_census_create(plan), .plan = plan};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = replay_file(empty, paths[i], err);
    umt_census_destroy(empty.census);
    return ok;
}
