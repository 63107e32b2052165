#include "recording/scan.h"

#include "recording/tally.h"
#include "support/numbers.h"
#include "support/text.h"

static const char *keep(struct umt_scan *scan, const char *text)
{
    size_t number = umt_names_intern(&scan->summary->strings, text);
    return scan->summary->strings.names[number];
}

static bool in_phase(const struct umt_scan *scan)
{
    return umt_walk_in_phase(&scan->walk);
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
                                               .stack = keep(scan, object->stack),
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

static void count_line(struct umt_scan *scan, const struct umt_line_use *use)
{
    struct umt_summary *summary = scan->summary;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the reader has checked the id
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
    umt_tally_stats(scan, paging->alloc, paging->kernel, &paging->stats);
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
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the reader has checked the id
        scan->kernel = scan->kernels.items[event->launch.kernel];
        scan->launches += !(event->launch.flags & UMT_LAUNCH_CONTINUED);
        if (counts && !scan->options->ignores_launches)
            umt_tally_launch(scan, &event->launch);
        return true;
    case UMT_EVENT_COPY:
        if (counts)
            umt_tally_copy(scan, &event->copy);
        return true;
    case UMT_EVENT_CPU_TOUCH:
        if (counts)
            umt_tally_range(scan, touch->address, touch->bytes,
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
    kept->profiler = keep(scan, run->profiler);
    kept->wrappers = keep(scan, run->wrappers);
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
        umt_tally_alloc(scan, &event->alloc);
        break;
    case UMT_EVENT_FREE:
        umt_live_remove(&scan->live, event->ref.id);
        break;
    case UMT_EVENT_EXPORT:
        umt_tally_export(scan, event->ref.id);
        break;
    case UMT_EVENT_PHASE_BEGIN:
        umt_names_intern(&scan->summary->phases, event->message.text);
        break;
    case UMT_EVENT_KERNEL_SPAN:
        totals->kernel_records++;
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

static bool take_event(void *visitor, const struct umt_event *event, struct umt_error *err)
{
    (void)err;
    struct umt_scan *scan = visitor;
    struct umt_process *process = scan->process;
    const struct umt_observer *observer = scan->options->observer;
    process->first_ns = process->first_ns ? process->first_ns : event->time_ns;
    process->last_ns = UMT_MAX(process->last_ns, event->time_ns);
    bool is_work = take_work(scan, event);
    if (!is_work)
        take_fact(scan, event);
    else if (in_phase(scan))
        umt_elapsed_add(&scan->elapsed, event);
    if (process->run.faults) {
        size_t kernel = event->type == UMT_EVENT_KERNEL_SPAN
                            ? define_kernel(scan, event->kernel_span.name, "")
                            : scan->kernel;
        umt_attribution_add(&scan->attribution, event, kernel, in_phase(scan));
    }
    if (observer && observer->event && (!is_work || in_phase(scan)))
        observer->event(observer->context, scan, event);
    return true;
}

static void free_scan(struct umt_scan *scan)
{
    umt_tally_free(scan);
    umt_elapsed_free(&scan->elapsed);
    umt_live_free(&scan->live);
    umt_attribution_free(&scan->attribution);
    umt_vec_free(&scan->objects);
    umt_vec_free(&scan->kernels);
    umt_vec_free(&scan->owners);
    umt_vec_free(&scan->touched);
    umt_vec_free(&scan->stretches);
}

bool umt_scan_recording(struct umt_summary *summary, struct umt_process *process,
                        const struct umt_summary_options *options, struct umt_error *err)
{
    struct umt_scan scan = {.summary = summary,
                            .process = process,
                            .options = options,
                            .walk = {process->path, options->phase, take_event, .visitor = &scan,
                                     .skips_pages = options->skips_pages},
                            .live = {.on_end = umt_tally_end, .context = &scan}};
    process->run = (struct umt_run){.command = "", .backend = "", .gpu = "", .profiler = ""};
    if (!umt_walk_recording(&scan.walk, err))
        return false;
    umt_attribution_replay(&scan.attribution, count_paging, &scan);
    process->damage = scan.walk.damage;
    process->totals.immovable_bytes = scan.immovable.peak;
    process->totals.seconds = process->totals.kernel_seconds + process->totals.copy_seconds;
    /* The held time is that of the whole run, so a phase cannot claim it. */
    uint64_t held_ns = options->phase ? 0 : process->end.held_ns;
    process->totals.elapsed_seconds = (double)(scan.elapsed.ns + held_ns) * 1e-9;
    free_scan(&scan);
    return true;
}
