/* timeline.c: live memory, working sets and heat maps, over equal periods of the run.
 *
 * The clock is the GPU's busy time, so that a program's long reading of its input does not squeeze
 * all work into a corner. Paging has real times alone, so a recording with faults goes by the wall
 * clock; one without any times goes by launches. Each process starts at 0. */
#include <math.h>

#include "recording/export/export.h"
#include "recording/print.h"
#include "recording/usage/peak.h"
#include "support/numbers.h"

#define PERIODS 160
#define BANDS 48 /* of an object's addresses */
#define MOST_MAPS 64
#define MOMENTS 32
#define ROUNDING_DUST 1e-6

enum clock { CLOCK_GPU, CLOCK_WALL, CLOCK_LAUNCHES };
enum layer { LAYER_ACCESSES, LAYER_H2D_BYTES, LAYER_EVICTED_BYTES, LAYERS };

struct heat_map {
    size_t object;
    uint64_t bytes; /* that its bands span */
    double cells[LAYERS][BANDS][PERIODS];
};

struct curves {
    uint64_t live[PERIODS], working_set[PERIODS]; /* the most in each period */
};

struct timeline {
    enum clock clock;
    double length; /* in seconds, or launches */
    struct heat_map *maps;
    size_t map_count;
    struct umt_map map_by_object;
    struct curves sum;
    umt_stretches stretches;
    struct umt_histories histories; /* these two come from the first pass */
    UMT_VEC(uint64_t) working_sets;
    size_t launches;

    size_t process; /* from 1; what follows is its own */
    struct curves curves;
    struct umt_live mapped; /* only the allocations with a heat map, so quick to search */
    double now;
    size_t period;
    uint64_t live_bytes;
};

static size_t period_at(const struct timeline *timeline, double time)
{
    return (size_t)fmin(fmax(time / timeline->length * PERIODS, 0), PERIODS - 1);
}

static double wall_seconds(const struct umt_process *process, uint64_t time_ns)
{
    return (double)(time_ns - UMT_MIN(time_ns, process->first_ns)) * 1e-9;
}

static void advance(struct timeline *timeline, double time)
{
    timeline->now = fmax(timeline->now, time);
    while (timeline->period < period_at(timeline, timeline->now))
        timeline->curves.live[++timeline->period] = timeline->live_bytes;
}

static void end_process(struct timeline *timeline)
{
    for (size_t period = 0; period < PERIODS; period++) {
        timeline->sum.live[period] += timeline->curves.live[period];
        timeline->sum.working_set[period] += timeline->curves.working_set[period];
    }
    timeline->curves = (struct curves){0};
    umt_live_free(&timeline->mapped);
    timeline->mapped = (struct umt_live){0};
    timeline->now = 0;
    timeline->period = timeline->live_bytes = 0;
}

static struct heat_map *map_of(const struct timeline *timeline, const struct umt_scan *scan,
                               const struct umt_alloc *alloc)
{
    return umt_map_pointer(&timeline->map_by_object, scan->objects.items[alloc->object]);
}

/* A box on a heat map: a range of offsets, and one of times. */
struct box {
    uint64_t offset, bytes;
    double begin, end;
};

/* Each cell gets the amount in proportion to its overlap with the box. */
static void spread(const struct timeline *timeline, struct heat_map *map, enum layer layer,
                   struct box box, double amount)
{
    double band_bytes = (double)map->bytes / BANDS, period_time = timeline->length / PERIODS;
    double low = (double)box.offset, high = low + (double)UMT_MAX(box.bytes, 1);
    size_t first = period_at(timeline, box.begin), last = period_at(timeline, box.end);
    for (size_t band = (size_t)fmin(low / band_bytes, BANDS); band < BANDS; band++) {
        double overlap =
            fmin(high, (double)(band + 1) * band_bytes) - fmax(low, (double)band * band_bytes);
        if ((double)band * band_bytes >= high)
            break;
        for (size_t period = first; period <= last; period++) {
            double lasting = fmin(box.end, (double)(period + 1) * period_time) -
                             fmax(box.begin, (double)period * period_time);
            double share = first == last ? 1 : fmax(lasting, 0) / (box.end - box.begin);
            map->cells[layer][band][period] += amount * share * overlap / (high - low);
        }
    }
}

static void spread_by_moments(const struct timeline *timeline, struct heat_map *map, struct box box,
                              uint32_t moments, double accesses)
{
    if (!moments || period_at(timeline, box.begin) == period_at(timeline, box.end)) {
        spread(timeline, map, LAYER_ACCESSES, box, accesses);
        return;
    }
    double begin = box.begin, length = (box.end - box.begin) / MOMENTS;
    for (int moment = 0; moment < MOMENTS; moment++) {
        box.begin = begin + moment * length;
        box.end = box.begin + length;
        if (moments >> moment & 1)
            spread(timeline, map, LAYER_ACCESSES, box, accesses / __builtin_popcount(moments));
    }
}

static void take_page(struct timeline *timeline, const struct umt_scan *scan,
                      const struct umt_page_use *use, double end)
{
    /* A page whose accesses all escaped the sampling was touched all the same. */
    double accesses = fmax(1, (double)use->accesses[UMT_READ] + (double)use->accesses[UMT_WRITE] +
                                  (double)use->accesses[UMT_ATOMIC]);
    umt_live_split_span(&scan->live, use, &timeline->stretches);
    umt_vec_each (stretch, &timeline->stretches) {
        struct heat_map *map = map_of(timeline, scan, stretch->alloc);
        struct box box = {stretch->address - stretch->alloc->address, stretch->bytes, timeline->now,
                          end};
        if (map)
            spread_by_moments(timeline, map, box, use->progress_bins, accesses * stretch->share);
    }
}

static void take_pages(struct timeline *timeline, const struct umt_scan *scan,
                       const struct umt_launch *launch, double end)
{
    const struct umt_page_use *pages = launch->pages;
    for (size_t first = 0, next = 1; first < launch->page_count; first = next++) {
        while (next < launch->page_count && pages[next].page == pages[next - 1].page + 1)
            next++;
        uint64_t address = pages[first].page << UMT_PAGE_SHIFT;
        uint64_t bytes = (next - first) << UMT_PAGE_SHIFT;
        if (!umt_range_find(&timeline->mapped.wholes, address, bytes) &&
            !umt_range_find(&timeline->mapped.parts, address, bytes))
            continue;
        timeline->stretches.count = 0;
        for (size_t i = first; i < next; i++)
            take_page(timeline, scan, &pages[i], end);
    }
}

static void take_launch(struct timeline *timeline, const struct umt_scan *scan,
                        const struct umt_launch *launch)
{
    double end = timeline->now + (double)launch->duration_ns * 1e-9;
    if (timeline->clock == CLOCK_LAUNCHES) {
        timeline->now -= (launch->flags & UMT_LAUNCH_CONTINUED) != 0;
        end = timeline->now + 1;
    }
    take_pages(timeline, scan, launch, end);
    /* A recording that is still being written has grown since the first pass. */
    size_t number = timeline->launches++;
    uint64_t working_set =
        number < timeline->working_sets.count ? timeline->working_sets.items[number] : 0;
    size_t first = period_at(timeline, timeline->now);
    size_t last = UMT_MAX(first, period_at(timeline, end - timeline->length * 1e-12));
    for (uint64_t *most = &timeline->curves.working_set[first]; first++ <= last; most++)
        *most = UMT_MAX(*most, working_set);
    advance(timeline, end);
}

static void take_first(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    struct timeline *timeline = context;
    struct umt_observer histories = umt_histories_observer(&timeline->histories);
    histories.event(histories.context, scan, event);
    if (event->type == UMT_EVENT_LAUNCH)
        umt_vec_push(&timeline->working_sets, scan->working_set_bytes);
}

static void take_event(void *context, const struct umt_scan *scan, const struct umt_event *event)
{
    struct timeline *timeline = context;
    if (timeline->process != scan->summary->processes.count)
        end_process(timeline);
    timeline->process = scan->summary->processes.count;
    bool late = event->type == UMT_EVENT_PAGING || event->type == UMT_EVENT_KERNEL_SPAN;
    if (timeline->clock == CLOCK_WALL && !late)
        advance(timeline, wall_seconds(scan->process, event->time_ns));

    if (event->type == UMT_EVENT_ALLOC && map_of(timeline, scan, &event->alloc))
        umt_live_add(&timeline->mapped, &event->alloc);
    else if (event->type == UMT_EVENT_FREE)
        umt_live_remove(&timeline->mapped, event->ref.id);
    else if (event->type == UMT_EVENT_LAUNCH)
        take_launch(timeline, scan, &event->launch);
    else if (event->type == UMT_EVENT_COPY && timeline->clock != CLOCK_LAUNCHES)
        advance(timeline, timeline->now + (double)event->copy.duration_ns * 1e-9);
    timeline->live_bytes = scan->live.bytes;
    uint64_t *most = &timeline->curves.live[timeline->period];
    *most = UMT_MAX(*most, scan->live.bytes);
}

static void take_paging(void *context, const struct umt_scan *scan,
                        const struct umt_attributed *paging)
{
    struct timeline *timeline = context;
    const struct umt_paging *record = paging->record;
    struct heat_map *map = paging->alloc ? map_of(timeline, scan, paging->alloc) : NULL;
    bool evicts = record->kind == UMT_PAGING_TO_HOST && record->flags == UMT_CAUSE_EVICTION;
    if (!map || (!evicts && record->kind != UMT_PAGING_TO_DEVICE))
        return;
    double time = wall_seconds(scan->process, paging->time_ns);
    spread(timeline, map, evicts ? LAYER_EVICTED_BYTES : LAYER_H2D_BYTES,
           (struct box){paging->address - paging->alloc->address, paging->bytes, time, time},
           (double)paging->bytes);
}

static void choose_clock(struct timeline *timeline, const struct umt_summary *summary)
{
    timeline->clock = summary->run.faults                  ? CLOCK_WALL
                      : summary->totals.kernel_seconds > 0 ? CLOCK_GPU
                                                           : CLOCK_LAUNCHES;
    umt_vec_each (process, &summary->processes) {
        const double lengths[] = {process->totals.seconds, wall_seconds(process, process->last_ns),
                                  (double)process->totals.launches};
        timeline->length = fmax(timeline->length, lengths[timeline->clock]);
    }
    timeline->length = timeline->length > 0 ? timeline->length : 1;
}

static void choose_objects(struct timeline *timeline, const struct umt_summary *summary)
{
    size_t count;
    size_t *order = umt_summary_ranking(summary, UMT_BY_OBJECT, &count);
    timeline->maps = umt_calloc(UMT_MIN(count, MOST_MAPS), sizeof *timeline->maps);
    for (size_t i = 0; i < count && timeline->map_count < MOST_MAPS; i++) {
        const struct umt_object_total *object = &summary->objects.items[order[i]];
        if (!object->largest_bytes)
            continue;
        struct heat_map *map = &timeline->maps[timeline->map_count++];
        map->object = order[i];
        map->bytes = object->largest_bytes;
        umt_map_put_pointer(&timeline->map_by_object, map->object, map);
    }
    free(order);
}

static void put_curve(struct umt_json *json, const char *key, const uint64_t *values)
{
    umt_json_array(json, key);
    for (size_t period = 0; period < PERIODS; period++)
        umt_json_count(json, NULL, values[period]);
    umt_json_end(json);
}

/* Whole numbers, band by band from offset 0, without the zeros at the end. */
static void put_layer(struct umt_json *json, const struct heat_map *map, enum layer layer)
{
    static const char *const keys[] = {"accesses", "h2d_bytes", "evicted_bytes"};
    size_t zeros = 0;
    umt_json_array(json, keys[layer]);
    for (size_t cell = 0; cell < BANDS * PERIODS; cell++) {
        double amount = map->cells[layer][cell / PERIODS][cell % PERIODS];
        if (amount < ROUNDING_DUST) {
            zeros++;
            continue;
        }
        for (; zeros; zeros--)
            umt_json_count(json, NULL, 0);
        umt_json_count(json, NULL, (uint64_t)fmin(fmax(round(amount), 1), 0x1p63));
    }
    umt_json_end(json);
}

static void put_timeline(const struct timeline *timeline, struct umt_json *json)
{
    static const char *const clock_names[] = {"gpu", "wall", "launches"};
    umt_json_object(json, "timeline");
    umt_json_string(json, "clock", clock_names[timeline->clock]);
    umt_json_number(json, "length", timeline->length);
    umt_json_count(json, "periods", PERIODS);
    umt_json_count(json, "bands", BANDS);
    put_curve(json, "live_bytes", timeline->sum.live);
    put_curve(json, "working_set_bytes", timeline->sum.working_set);
    umt_json_array(json, "maps");
    for (size_t i = 0; i < timeline->map_count; i++) {
        umt_json_object(json, NULL);
        umt_json_count(json, "object", timeline->maps[i].object);
        umt_json_count(json, "bytes", timeline->maps[i].bytes);
        for (enum layer layer = 0; layer < LAYERS; layer++)
            put_layer(json, &timeline->maps[i], layer);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_end(json);
}

static bool fill_periods(struct timeline *timeline, const struct umt_export *export,
                         struct umt_error *err)
{
    choose_clock(timeline, &export->summary);
    choose_objects(timeline, &export->summary);
    struct umt_export again = {export->paths, export->path_count, export->options, .out = NULL};
    again.options.ignores_launches = true;
    struct umt_observer observer = {
        .context = timeline, .event = take_event, .paging = take_paging};
    bool ok = umt_export_pass(&again, &observer, err);
    umt_summary_free(&again.summary);
    end_process(timeline);
    return ok;
}

bool umt_export_timeline(struct umt_export *export, struct umt_error *err)
{
    struct timeline timeline = {0};
    bool ok =
        umt_export_pass(export, &(struct umt_observer){&timeline, .event = take_first}, err) &&
        fill_periods(&timeline, export, err);
    umt_histories_finish(&timeline.histories);
    if (ok) {
        struct umt_json json = {.out = export->out};
        umt_json_object(&json, NULL);
        umt_summary_json(&export->summary, &json);
        put_timeline(&timeline, &json);
        umt_peak_json(&export->summary, &timeline.histories, UMT_BY_OBJECT, &json);
        umt_stack_json(&export->summary, &timeline.histories, &json);
        umt_json_end(&json);
    }
    umt_histories_free(&timeline.histories);
    umt_vec_free(&timeline.working_sets);
    free(timeline.maps);
    umt_map_free(&timeline.map_by_object);
    umt_vec_free(&timeline.stretches);
    return ok;
}
