#include "recording/scan.h"

#include "recording/reader.h"
#include "support/numbers.h"
#include "support/text.h"

/* What kernels have touched of one live allocation. */
struct touches {
    struct umt_map pages; /* a bit for each page, 64 to an entry */
    uint64_t bytes;
    bool exported;
};

static const char *keep(struct umt_scan *scan, const char *text)
{
    size_t number = umt_names_intern(&scan->summary->strings, text);
    return scan->summary->strings.names[number];
}

static bool in_phase(const struct umt_scan *scan)
{
    return !scan->options->phase ||
           (scan->phases.count && scan->phases.items[scan->phases.count - 1]);
}

static void move_gauge(struct umt_gauge *gauge, uint64_t change)
{
    gauge->now += change;
    gauge->peak = UMT_MAX(gauge->peak, gauge->now);
}

static struct umt_usage *group_of(const struct umt_scan *scan, const struct umt_alloc *alloc)
{
    return &scan->summary->groups.items[umt_scan_object(scan, alloc)->group];
}

static struct umt_use_total *use_of(struct umt_scan *scan, const struct umt_alloc *alloc,
                                    size_t kernel)
{
    struct umt_summary *summary = scan->summary;
    size_t object = scan->objects.items[alloc->object];
    uint64_t *number = umt_map_at(&summary->use_numbers, (uint64_t)object << 32 | kernel);
    if (!*number) {
        umt_vec_push(&summary->uses, (struct umt_use_total){.object = object, .kernel = kernel});
        *number = summary->uses.count;
    }
    return &summary->uses.items[*number - 1];
}

/* `alloc` may be NULL, and `kernel` UMT_NO_KERNEL. */
static void count(struct umt_scan *scan, const struct umt_alloc *alloc, size_t kernel,
                  const struct umt_stats *stats)
{
    umt_stats_add(&scan->process->totals.stats, stats);
    if (alloc)
        umt_stats_add(&umt_scan_object(scan, alloc)->usage.stats, stats);
    if (kernel != UMT_NO_KERNEL)
        umt_stats_add(&scan->summary->kernels.items[kernel].stats, stats);
    bool uses = stats->of[UMT_STAT_FAULTS] || stats->of[UMT_STAT_ACCESSES];
    if (alloc && kernel != UMT_NO_KERNEL && uses) {
        struct umt_use_total *use = use_of(scan, alloc, kernel);
        use->accesses += stats->of[UMT_STAT_ACCESSES];
        use->faults += stats->of[UMT_STAT_FAULTS];
    }
}

static size_t define_group(struct umt_scan *scan, const struct umt_object *object)
{
    struct umt_summary *summary = scan->summary;
    const char *name = *object->group ? object->group : "other";
    if (scan->options->group_of)
        name = scan->options->group_of(scan->options->groups, object->name, object->group);
    size_t number = umt_names_intern(&summary->group_names, name);
    if (number == summary->groups.count)
        umt_vec_push(&summary->groups,
                     (struct umt_usage){.name = summary->group_names.names[number]});
    return number;
}

static void define_object(struct umt_scan *scan, const struct umt_object *object)
{
    struct umt_summary *summary = scan->summary;
    size_t number = umt_names_intern(&summary->object_names, object->name);
    if (number == summary->objects.count)
        umt_vec_push(&summary->objects,
                     (struct umt_object_total){.usage.name = summary->object_names.names[number],
                                               .site = keep(scan, object->site),
                                               .group = define_group(scan, object)});
    umt_vec_push(&scan->objects, number);
}

static size_t define_kernel(struct umt_scan *scan, const char *name, const char *untraced)
{
    struct umt_summary *summary = scan->summary;
    size_t number = umt_names_intern(&summary->kernel_names, name);
    if (number == summary->kernels.count)
        umt_vec_push(
            &summary->kernels,
            (struct umt_kernel_total){.name = summary->kernel_names.names[number], .untraced = ""});
    if (*untraced)
        summary->kernels.items[number].untraced = keep(scan, untraced);
    return number;
}

static bool immovable(const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_MAPPED || alloc->kind == UMT_MEMORY_VARIABLE;
}

static void begin_alloc(struct umt_scan *scan, const struct umt_alloc *alloc)
{
    umt_live_add(&scan->live, alloc);
    umt_vec_push(&scan->owners, alloc->object);
    umt_map_put_pointer(&scan->touches, alloc->id, umt_calloc(1, sizeof(struct touches)));

    struct umt_object_total *object = umt_scan_object(scan, alloc);
    object->kind = alloc->kind;
    object->allocations++;
    object->allocated_bytes += alloc->bytes;
    object->largest_bytes = UMT_MAX(object->largest_bytes, alloc->bytes);
    move_gauge(&object->usage.bytes, alloc->bytes);
    move_gauge(&group_of(scan, alloc)->bytes, alloc->bytes);
    move_gauge(&scan->immovable, immovable(alloc) ? alloc->bytes : 0);

    struct umt_totals *totals = &scan->process->totals;
    totals->peak_bytes = UMT_MAX(totals->peak_bytes, scan->live.bytes);
    totals->managed_requests += alloc->kind == UMT_MEMORY_MANAGED;
}

static void end_alloc(void *context, const struct umt_alloc *alloc)
{
    struct umt_scan *scan = context;
    struct touches *touches = umt_map_pointer(&scan->touches, alloc->id);
    struct umt_usage *usages[] = {&umt_scan_object(scan, alloc)->usage, group_of(scan, alloc)};
    for (size_t i = 0; i < UMT_COUNT(usages); i++) {
        usages[i]->bytes.now -= alloc->bytes;
        usages[i]->touched.now -= touches->bytes;
    }
    scan->immovable.now -= immovable(alloc) || touches->exported ? alloc->bytes : 0;
    umt_map_remove(&scan->touches, alloc->id);
    umt_map_free(&touches->pages);
    free(touches);
}

static void export_alloc(struct umt_scan *scan, uint64_t id)
{
    const struct umt_alloc *alloc = umt_live_find(&scan->live, id);
    if (!alloc)
        return;
    struct touches *touches = umt_map_pointer(&scan->touches, id);
    move_gauge(&scan->immovable, immovable(alloc) || touches->exported ? 0 : alloc->bytes);
    touches->exported = umt_scan_object(scan, alloc)->exported = true;
}

static void touch_bytes(struct umt_scan *scan, const struct umt_alloc *alloc,
                        struct touches *touches, uint64_t bytes)
{
    bytes = UMT_MIN(bytes, alloc->bytes - touches->bytes);
    touches->bytes += bytes;
    move_gauge(&umt_scan_object(scan, alloc)->usage.touched, bytes);
    move_gauge(&group_of(scan, alloc)->touched, bytes);
    if (bytes)
        use_of(scan, alloc, scan->kernel);
}

static void touch_page(struct umt_scan *scan, const struct umt_stretch *stretch, uint64_t page)
{
    struct touches *touches = umt_map_pointer(&scan->touches, stretch->alloc->id);
    if (touches->bytes == stretch->alloc->bytes)
        return;
    uint64_t *bits = umt_map_at(&touches->pages, page / 64), bit = UINT64_C(1) << page % 64;
    if (!(*bits & bit))
        touch_bytes(scan, stretch->alloc, touches, stretch->bytes);
    *bits |= bit;
}

static struct umt_stats stretch_stats(const umt_stretches *stretches,
                                      const struct umt_stretch *stretch,
                                      const struct umt_page_use *use)
{
    struct umt_stats stats = {0};
    for (int kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        uint64_t accesses = umt_stretch_portion(stretches, stretch, use->accesses[kind]);
        uint64_t bytes = umt_stretch_portion(stretches, stretch, use->bytes[kind]);
        stats.of[UMT_STAT_ACCESSES] += accesses;
        stats.of[UMT_STAT_ATOMICS] += kind == UMT_ATOMIC ? accesses : 0;
        stats.of[UMT_STAT_READ_BYTES] += kind != UMT_WRITE ? bytes : 0;
        stats.of[UMT_STAT_WRITTEN_BYTES] += kind != UMT_READ ? bytes : 0;
        stats.of[UMT_STAT_SECTORS] += umt_stretch_portion(stretches, stretch, use->sectors[kind]);
    }
    return stats;
}

/* Returns the allocated bytes of the page. */
static uint64_t count_page(struct umt_scan *scan, const struct umt_page_use *use)
{
    const struct umt_observer *observer = scan->options->observer;
    uint64_t bytes = 0;
    umt_live_split_page(&scan->live, use->page, &scan->stretches);
    umt_vec_each (stretch, &scan->stretches) {
        struct umt_stats stats = stretch_stats(&scan->stretches, stretch, use);
        count(scan, stretch->alloc, scan->kernel, &stats);
        touch_page(scan, stretch, use->page);
        bytes += stretch->bytes;
        if (observer && observer->page)
            observer->page(observer->context, scan, stretch, &stats);
    }
    return bytes;
}

/* Returns the allocation's bytes, all of which an untraced kernel may have touched. */
static uint64_t count_pointed(struct umt_scan *scan, uint64_t id)
{
    const struct umt_alloc *alloc = umt_live_find(&scan->live, id);
    if (!alloc)
        return 0;
    umt_scan_object(scan, alloc)->guessed = true;
    use_of(scan, alloc, scan->kernel);
    touch_bytes(scan, alloc, umt_map_pointer(&scan->touches, id), alloc->bytes);
    return alloc->bytes;
}

static void count_launch(struct umt_scan *scan, const struct umt_launch *launch)
{
    bool imported = umt_run_imported(&scan->process->run);
    bool traced = (launch->flags & UMT_LAUNCH_PROBED) || launch->page_count || imported;
    bool fresh = !(launch->flags & UMT_LAUNCH_CONTINUED);
    uint64_t working_set = 0;
    for (size_t i = 0; i < launch->page_count; i++)
        working_set += count_page(scan, &launch->pages[i]);
    for (size_t i = 0; i < launch->pointed_count && !traced; i++)
        working_set += count_pointed(scan, launch->pointed[i]);

    scan->working_set_bytes = working_set;

    double seconds = (double)launch->duration_ns * 1e-9;
    struct umt_kernel_total *kernel = &scan->summary->kernels.items[scan->kernel];
    kernel->launches += fresh;
    kernel->traced_launches += fresh && traced;
    kernel->seconds += seconds;
    kernel->working_set_bytes = UMT_MAX(kernel->working_set_bytes, working_set);

    struct umt_totals *totals = &scan->process->totals;
    totals->launches += fresh;
    totals->traced_launches += fresh && traced;
    totals->overflowed_launches += (launch->flags & UMT_LAUNCH_OVERFLOWED) != 0;
    totals->kernel_seconds += seconds;
    totals->traced_seconds += traced ? seconds : 0;
}

static void count_range(struct umt_scan *scan, uint64_t address, uint64_t bytes, enum umt_stat stat)
{
    umt_live_split(&scan->live, address, bytes, &scan->stretches);
    umt_vec_each (stretch, &scan->stretches) {
        struct umt_stats stats = {0};
        stats.of[stat] = stretch->bytes;
        count(scan, stretch->alloc, UMT_NO_KERNEL, &stats);
    }
}

static void count_copy(struct umt_scan *scan, const struct umt_copy *copy)
{
    scan->process->totals.copies++;
    scan->process->totals.copy_seconds += (double)copy->duration_ns * 1e-9;
    count_range(scan, copy->destination, copy->bytes, UMT_STAT_COPIED_IN_BYTES);
    if (copy->source)
        count_range(scan, copy->source, copy->bytes, UMT_STAT_COPIED_OUT_BYTES);
}

static void count_line(struct umt_scan *scan, const struct umt_line_use *use)
{
    struct umt_summary *summary = scan->summary;
    size_t object = scan->objects.items[scan->owners.items[use->alloc]];
    char *key = umt_format("%zu %u %s", object, use->line, use->file);
    size_t number = umt_names_intern(&summary->line_names, key);
    free(key);
    if (number == summary->lines.count)
        umt_vec_push(&summary->lines,
                     (struct umt_line_total){object, keep(scan, use->file), use->line, 0});
    summary->lines.items[number].accesses += use->accesses;
}

static void count_paging(void *context, const struct umt_attributed *paging)
{
    struct umt_scan *scan = context;
    const struct umt_observer *observer = scan->options->observer;
    count(scan, paging->alloc, paging->kernel, &paging->stats);
    scan->process->totals.unowned_records += !paging->alloc;
    scan->process->totals.untimed_records += paging->first && !paging->timed;
    if (observer && observer->paging)
        observer->paging(observer->context, scan, paging);
}

/* Work counts only inside the phase. Returns false for any other event. */
static bool take_work(struct umt_scan *scan, const struct umt_event *event)
{
    bool counts = in_phase(scan);
    const struct umt_cpu_touch *touch = &event->cpu_touch;
    switch (event->type) {
    case UMT_EVENT_LAUNCH:
        scan->kernel = scan->kernels.items[event->launch.kernel];
        scan->launches += !(event->launch.flags & UMT_LAUNCH_CONTINUED);
        if (counts)
            count_launch(scan, &event->launch);
        return true;
    case UMT_EVENT_COPY:
        if (counts)
            count_copy(scan, &event->copy);
        return true;
    case UMT_EVENT_CPU_TOUCH:
        if (counts)
            count_range(scan, touch->address, touch->bytes,
                        touch->kind == UMT_READ ? UMT_STAT_CPU_READ_BYTES
                                                : UMT_STAT_CPU_WRITTEN_BYTES);
        return true;
    case UMT_EVENT_HINT:
        scan->process->totals.hints += counts;
        return true;
    default:
        return event->type == UMT_EVENT_ACCESSES;
    }
}

static void take_run(struct umt_scan *scan, const struct umt_run *run)
{
    struct umt_run *kept = &scan->process->run;
    *kept = *run;
    kept->command = keep(scan, run->command);
    kept->backend = keep(scan, run->backend);
    kept->gpu = keep(scan, run->gpu);
}

static void begin_phase(struct umt_scan *scan, const char *name)
{
    bool inside = in_phase(scan) || strcmp(name, scan->options->phase) == 0;
    umt_vec_push(&scan->phases, inside);
    umt_names_intern(&scan->summary->phases, name);
}

static void take_fact(struct umt_scan *scan, const struct umt_event *event)
{
    struct umt_totals *totals = &scan->process->totals;
    switch (event->type) {
    case UMT_EVENT_RUN:
        take_run(scan, &event->run);
        break;
    case UMT_EVENT_OBJECT:
        define_object(scan, &event->object);
        break;
    case UMT_EVENT_KERNEL:
        umt_vec_push(&scan->kernels,
                     define_kernel(scan, event->kernel.name, event->kernel.untraced));
        break;
    case UMT_EVENT_ALLOC:
        begin_alloc(scan, &event->alloc);
        break;
    case UMT_EVENT_FREE:
        umt_live_remove(&scan->live, event->ref.id);
        break;
    case UMT_EVENT_EXPORT:
        export_alloc(scan, event->ref.id);
        break;
    case UMT_EVENT_PHASE_BEGIN:
        begin_phase(scan, event->message.text);
        break;
    case UMT_EVENT_PHASE_END:
        scan->phases.count -= scan->phases.count > 0;
        break;
    case UMT_EVENT_DROPPED:
        totals->dropped_records += event->dropped.records;
        break;
    case UMT_EVENT_NOTE:
    case UMT_EVENT_MANAGED_REFUSAL:
        totals->managed_requests += event->type == UMT_EVENT_MANAGED_REFUSAL;
        umt_names_intern(&scan->summary->notes, event->message.text);
        break;
    case UMT_EVENT_LINE_USE:
        count_line(scan, &event->line_use);
        break;
    case UMT_EVENT_END:
        scan->process->end = event->end;
        break;
    default:
        break;
    }
}

static void take_event(struct umt_scan *scan, const struct umt_event *event)
{
    struct umt_process *process = scan->process;
    const struct umt_observer *observer = scan->options->observer;
    process->first_ns = process->first_ns ? process->first_ns : event->time_ns;
    process->last_ns = UMT_MAX(process->last_ns, event->time_ns);
    bool is_work = take_work(scan, event);
    if (!is_work)
        take_fact(scan, event);
    if (process->run.faults) {
        size_t kernel = event->type == UMT_EVENT_KERNEL_SPAN
                            ? define_kernel(scan, event->kernel_span.name, "")
                            : scan->kernel;
        umt_attribution_add(&scan->attribution, event, kernel, in_phase(scan));
    }
    if (observer && observer->event && (!is_work || in_phase(scan)))
        observer->event(observer->context, scan, event);
}

static void free_scan(struct umt_scan *scan)
{
    for (size_t i = 0; i < scan->touches.capacity; i++) {
        if (!scan->touches.entries[i].used)
            continue;
        struct touches *touches = umt_map_pointer(&scan->touches, scan->touches.entries[i].key);
        umt_map_free(&touches->pages);
        free(touches);
    }
    umt_map_free(&scan->touches);
    umt_live_free(&scan->live);
    umt_attribution_free(&scan->attribution);
    umt_vec_free(&scan->objects);
    umt_vec_free(&scan->kernels);
    umt_vec_free(&scan->phases);
    umt_vec_free(&scan->owners);
    umt_vec_free(&scan->stretches);
}

bool umt_scan_recording(struct umt_summary *summary, struct umt_process *process,
                        const struct umt_summary_options *options, struct umt_error *err)
{
    struct umt_reader *reader = umt_reader_open(process->path, err);
    if (!reader)
        return false;
    struct umt_scan scan = {.summary = summary,
                            .process = process,
                            .options = options,
                            .live = {.on_end = end_alloc, .context = &scan}};
    process->run = (struct umt_run){.command = "", .backend = "", .gpu = ""};
    for (struct umt_event event; umt_reader_next(reader, &event);)
        take_event(&scan, &event);
    umt_attribution_replay(&scan.attribution, count_paging, &scan);
    process->damage = umt_reader_damage(reader) ? keep(&scan, umt_reader_damage(reader)) : NULL;
    process->totals.immovable_bytes = scan.immovable.peak;
    process->totals.seconds = process->totals.kernel_seconds + process->totals.copy_seconds;
    umt_reader_close(reader);
    free_scan(&scan);
    return true;
}
