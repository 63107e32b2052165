#include "cli/tuning/advice_calls.h"

#include <math.h>

#include "model/backends/table.h"
#include "model/search/rules.h"
#include "model/search/strategies.h"
#include "plans/advice.h"
#include "recording/reader.h"

/* What the choice may spend on replays; see umt_replay_work. */
#define MOST_WORK 1.5e8

struct object {
    char *name, *site, *group;
    uint64_t allocations;
};

struct reading {
    const struct umt_plan *plan;
    struct umt_advice_calls *calls;
    struct umt_pattern_index rules;
    struct umt_adviser *adviser;
    UMT_VEC(struct object) objects;
    struct umt_map places; /* by object and number: its place in the list, plus 1 */
    umt_spans spans;
};

/* One span of one entry, which is taken or left as a whole. */
struct unit {
    struct umt_advised *advised;
    struct umt_span span;
    bool is_kept;
};

struct choosing {
    const struct umt_scenario *scenario;
    UMT_VEC(struct unit) units; /* largest first */
    double enough_seconds, replays_left;
};

static bool is_singled_out(struct reading *reading, const struct umt_subject *subject)
{
    umt_vec_each (span, &reading->spans)
        if (span->rule && span->rule->nth == subject->nth)
            return true;
    return false;
}

/* The adviser sends to the host what `device` rules ask beyond the budget. */
static void take_advice(void *receiver, const struct umt_advice *advice)
{
    umt_spans *spans = receiver;
    if (!spans->count || spans->items[spans->count - 1].offset != advice->offset)
        umt_vec_push(spans, (struct umt_span){advice->offset, advice->bytes, advice->policy, NULL});
}

static void take_alloc(struct reading *reading, const struct umt_alloc *alloc)
{
    struct object *object = &reading->objects.items[alloc->object];
    struct umt_subject subject = {object->name,
                                  umt_plan_group(reading->plan, object->name, object->group),
                                  ++object->allocations, alloc->bytes};
    umt_spans spans = {0};
    umt_adviser_allocate(reading->adviser, &subject, alloc->id, take_advice, &spans);
    umt_plan_spans(reading->plan, &reading->rules, &subject, &reading->spans);
    umt_vec_each (span, &reading->spans)
        if (span->policy == UMT_POLICY_READ_MOSTLY || span->policy == UMT_POLICY_PREFETCH)
            umt_vec_push(&spans, (struct umt_span){span->offset, span->bytes, span->policy, NULL});

    uint64_t nth = is_singled_out(reading, &subject) ? subject.nth : 0;
    uint64_t *place = umt_map_at(&reading->places, umt_mix(nth) + alloc->object);
    if (!*place) {
        umt_vec_push(&reading->calls->list,
                     (struct umt_advised){umt_strdup(object->name), umt_strdup(object->site), nth,
                                          .gain_seconds = NAN});
        *place = reading->calls->list.count;
    }
    struct umt_advised *advised = &reading->calls->list.items[*place - 1];
    if (alloc->bytes > advised->bytes) {
        umt_spans smaller = advised->spans;
        advised->bytes = alloc->bytes;
        advised->spans = spans;
        spans = smaller;
    }
    umt_vec_free(&spans);
}

static bool read_calls(struct umt_advice_calls *calls, const struct umt_plan *plan,
                       uint64_t budget_bytes, const char *recording, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(recording, err);
    if (!reader)
        return false;
    struct reading reading = {plan, calls, umt_plan_index(plan),
                              .adviser = umt_adviser_create(plan, budget_bytes)};
    for (struct umt_event event; umt_reader_next(reader, &event);) {
        const struct umt_object *object = &event.object;
        if (event.type == UMT_EVENT_OBJECT)
            umt_vec_push(&reading.objects,
                         (struct object){umt_strdup(object->name), umt_strdup(object->site),
                                         umt_strdup(object->group), 0});
        else if (event.type == UMT_EVENT_FREE)
            umt_adviser_free(reading.adviser, event.ref.id);
        else if (event.type == UMT_EVENT_ALLOC && event.alloc.object < reading.objects.count &&
                 (event.alloc.kind == UMT_MEMORY_DEVICE || event.alloc.kind == UMT_MEMORY_MANAGED))
            take_alloc(&reading, &event.alloc);
    }
    umt_reader_close(reader);
    umt_adviser_destroy(reading.adviser);
    umt_vec_each (object, &reading.objects) {
        free(object->name);
        free(object->site);
        free(object->group);
    }
    umt_vec_free(&reading.objects);
    umt_vec_free(&reading.spans);
    umt_map_free(&reading.places);
    umt_pattern_index_free(&reading.rules);
    return true;
}

static void add_rule(struct umt_plan *plan, const struct umt_advised *advised, struct umt_span span)
{
    struct umt_rule *rule = umt_rules_add(plan, span.policy, advised->name, NULL);
    rule->nth = advised->nth;
    if (span.bytes == advised->bytes)
        return;
    rule->unit = UMT_RANGE_SHARE;
    rule->begin = (double)span.offset / (double)advised->bytes;
    rule->end = (double)(span.offset + span.bytes) / (double)advised->bytes;
}

/* An allocation with calls of its own gets none of its object's others. `without` may be NULL. */
static struct umt_plan plan_of(const struct choosing *choosing, const struct umt_advised *without)
{
    struct umt_plan plan = {0};
    for (int pass = 0; pass < 3; pass++)
        umt_vec_each (unit, &choosing->units) {
            const struct umt_advised *advised = unit->advised;
            if (!unit->is_kept || advised == without || (pass < 2) != (advised->nth > 0))
                continue;
            add_rule(&plan, advised,
                     pass == 1 ? (struct umt_span){.bytes = advised->bytes} : unit->span);
        }
    umt_rules_complete(&plan, umt_backend_model(choosing->scenario->backend), choosing->scenario,
                       NULL);
    return plan;
}

static double replay(struct choosing *choosing, const struct umt_advised *without)
{
    struct umt_plan plan = plan_of(choosing, without);
    double seconds = umt_elapsed_seconds(choosing->scenario, &plan);
    umt_plan_free(&plan);
    choosing->replays_left--;
    return seconds;
}

static void keep_first(struct choosing *choosing, size_t count)
{
    for (size_t i = 0; i < choosing->units.count; i++)
        choosing->units.items[i].is_kept = i < count;
}

/* Takes few replays, however many the units. */
static void keep_largest(struct choosing *choosing)
{
    size_t low = 0, high = choosing->units.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        keep_first(choosing, middle);
        if (replay(choosing, NULL) <= choosing->enough_seconds)
            high = middle;
        else
            low = middle + 1;
    }
    keep_first(choosing, high);
}

/* Of the units that are kept, or of those that are not, the one whose change leaves the run
 * fastest. NULL if there is none, or if the replays would not last. */
static struct unit *best_change(struct choosing *choosing, bool is_kept, double *seconds)
{
    struct unit *best = NULL;
    umt_vec_each (unit, &choosing->units) {
        if (unit->is_kept != is_kept)
            continue;
        if (choosing->replays_left <= 0)
            return NULL;
        unit->is_kept = !is_kept;
        double tried = replay(choosing, NULL);
        unit->is_kept = is_kept;
        if (!best || tried < *seconds) {
            best = unit;
            *seconds = tried;
        }
    }
    return best;
}

static void drop_needless(struct choosing *choosing)
{
    double seconds = INFINITY;
    for (struct unit *unit;
         (unit = best_change(choosing, true, &seconds)) && seconds <= choosing->enough_seconds;)
        unit->is_kept = false;
}

/* Hints help each other, so adding the best in turn may end with more than dropping does. */
static bool add_best(struct choosing *choosing)
{
    keep_first(choosing, 0);
    for (double seconds = INFINITY; seconds > choosing->enough_seconds;) {
        struct unit *unit = best_change(choosing, false, &seconds);
        if (!unit)
            return false;
        unit->is_kept = true;
    }
    return true;
}

/* A range on the device takes one call after its allocation, and one before its first use. */
static size_t calls_kept(const struct choosing *choosing)
{
    size_t calls = 0;
    umt_vec_each (unit, &choosing->units)
        calls += (size_t)unit->is_kept << (unit->span.policy == UMT_POLICY_DEVICE);
    return calls;
}

static void keep_fewest(struct choosing *choosing)
{
    keep_largest(choosing);
    drop_needless(choosing);
    struct choosing other = *choosing;
    memset(&other.units, 0, sizeof other.units);
    umt_vec_each (unit, &choosing->units)
        umt_vec_push(&other.units, *unit);
    if (add_best(&other)) {
        drop_needless(&other);
        if (calls_kept(&other) < calls_kept(choosing))
            umt_vec_each (unit, &other.units)
                choosing->units.items[unit - other.units.items] = *unit;
    }
    umt_vec_free(&other.units);
}

static int largest_first(const void *left, const void *right)
{
    const struct unit *a = left, *b = right;
    if (a->span.bytes != b->span.bytes)
        return a->span.bytes > b->span.bytes ? -1 : 1;
    if (a->advised != b->advised)
        return a->advised < b->advised ? -1 : 1;
    return (a->span.offset > b->span.offset) - (a->span.offset < b->span.offset);
}

static int greatest_gain_first(const void *left, const void *right)
{
    const struct umt_advised *a = left, *b = right;
    double of_a = isnan(a->gain_seconds) ? -INFINITY : a->gain_seconds;
    double of_b = isnan(b->gain_seconds) ? -INFINITY : b->gain_seconds;
    int order = of_a != of_b ? (of_a > of_b ? -1 : 1) : strcmp(a->name, b->name);
    return order ? order : (a->nth > b->nth) - (a->nth < b->nth);
}

static void free_advised(struct umt_advised *advised)
{
    free(advised->name);
    free(advised->site);
    umt_vec_free(&advised->spans);
}

static void settle(struct umt_advice_calls *calls, struct choosing *choosing)
{
    calls->plan = plan_of(choosing, NULL);
    calls->seconds = umt_elapsed_seconds(choosing->scenario, &calls->plan);
    umt_vec_each (advised, &calls->list)
        advised->spans.count = 0;
    umt_vec_each (unit, &choosing->units) {
        if (!unit->is_kept)
            continue;
        if (!unit->advised->spans.count && choosing->replays_left > 0)
            unit->advised->gain_seconds = replay(choosing, unit->advised) - calls->seconds;
        umt_vec_push(&unit->advised->spans, unit->span);
    }
    size_t kept = 0;
    umt_vec_each (advised, &calls->list)
        if (advised->spans.count)
            calls->list.items[kept++] = *advised;
        else
            free_advised(advised);
    calls->list.count = kept;
    umt_vec_sort(&calls->list, greatest_gain_first);
}

bool umt_advice_calls_choose(struct umt_advice_calls *calls, const struct umt_scenario *scenario,
                             const struct umt_plan *plan, const char *recording, double share,
                             struct umt_error *err)
{
    struct umt_prediction plain;
    *calls = (struct umt_advice_calls){0};
    if (!umt_predict(scenario, &(struct umt_plan){0}, &plain, err))
        return false;
    calls->seconds_without = plain.elapsed_seconds;
    calls->seconds_of_whole_plan = umt_elapsed_seconds(scenario, plan);
    umt_prediction_free(&plain);
    if (!read_calls(calls, plan, scenario->budget_bytes / scenario->trace->sharers, recording, err))
        return false;
    double gain = calls->seconds_without - calls->seconds_of_whole_plan;
    double replays = MOST_WORK / umt_replay_work(scenario->trace);
    struct choosing choosing = {.scenario = scenario,
                                .enough_seconds = calls->seconds_without - share * gain,
                                .replays_left = replays};
    umt_vec_each (advised, &calls->list)
        umt_vec_each (span, &advised->spans)
            umt_vec_push(&choosing.units, (struct unit){advised, *span, true});
    umt_vec_sort(&choosing.units, largest_first);
    if (share < 1)
        keep_fewest(&choosing);
    choosing.replays_left = replays;
    settle(calls, &choosing);
    umt_vec_free(&choosing.units);
    return true;
}

void umt_advice_calls_free(struct umt_advice_calls *calls)
{
    umt_vec_each (advised, &calls->list)
        free_advised(advised);
    umt_vec_free(&calls->list);
    umt_plan_free(&calls->plan);
}
