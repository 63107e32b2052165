#include "recording/summary_load.h"

#include "recording/scan.h"
#include "support/numbers.h"
#include "support/text.h"

static void add_totals(struct umt_totals *sum, const struct umt_totals *more)
{
    sum->peak_bytes += more->peak_bytes;
    sum->immovable_bytes += more->immovable_bytes;
    sum->launches += more->launches;
    sum->copies += more->copies;
    sum->managed_requests += more->managed_requests;
    sum->hints += more->hints;
    sum->seconds += more->seconds;
    sum->elapsed_seconds = UMT_MAX(sum->elapsed_seconds, more->elapsed_seconds);
    sum->kernel_seconds += more->kernel_seconds;
    sum->copy_seconds += more->copy_seconds;
    sum->traced_seconds += more->traced_seconds;
    sum->traced_launches += more->traced_launches;
    sum->overflowed_launches += more->overflowed_launches;
    sum->kernel_records += more->kernel_records;
    sum->dropped_records += more->dropped_records;
    sum->unowned_records += more->unowned_records;
    sum->untimed_records += more->untimed_records;
    umt_stats_add(&sum->stats, &more->stats);
}

static void add_end(struct umt_end *sum, const struct umt_end *more)
{
    sum->device_peak_bytes += more->device_peak_bytes;
    sum->host_peak_bytes += more->host_peak_bytes;
    sum->ballast_bytes += more->ballast_bytes;
    sum->tracker_bytes += more->tracker_bytes;
    sum->h2d_bytes += more->h2d_bytes;
    sum->d2h_bytes += more->d2h_bytes;
    sum->held_ns += more->held_ns;
    sum->stopped |= more->stopped;
}

/* The next process then counts from this one's peak, so that their peaks add up. */
static void hold_peaks(struct umt_usage *usage)
{
    usage->bytes.now = usage->bytes.peak;
    usage->touched.now = usage->touched.peak;
}

static bool add_process(struct umt_summary *summary, const char *path,
                        const struct umt_summary_options *options, struct umt_error *err)
{
    size_t number = umt_names_intern(&summary->strings, path);
    umt_vec_push(&summary->processes, (struct umt_process){.path = summary->strings.names[number]});
    struct umt_process *process = &summary->processes.items[summary->processes.count - 1];
    if (!umt_scan_recording(summary, process, options, err))
        return false;
    if (summary->processes.count == 1)
        summary->run = process->run;
    summary->complete &= !process->damage;
    add_totals(&summary->totals, &process->totals);
    add_end(&summary->end, &process->end);
    umt_vec_each (object, &summary->objects)
        hold_peaks(&object->usage);
    umt_vec_each (group, &summary->groups)
        hold_peaks(group);
    return true;
}

static int compare_uses(const void *left, const void *right)
{
    const struct umt_use_total *a = left, *b = right;
    if (a->object != b->object)
        return umt_falling(b->object, a->object);
    if (a->faults != b->faults)
        return umt_falling(a->faults, b->faults);
    return a->accesses != b->accesses ? umt_falling(a->accesses, b->accesses)
                                      : umt_falling(b->kernel, a->kernel);
}

static int compare_lines(const void *left, const void *right)
{
    const struct umt_line_total *a = left, *b = right;
    if (a->object != b->object)
        return umt_falling(b->object, a->object);
    return a->accesses != b->accesses ? umt_falling(a->accesses, b->accesses)
                                      : umt_falling(b->line, a->line);
}

static void give_objects_their_lists(struct umt_summary *summary)
{
    umt_vec_sort(&summary->uses, compare_uses);
    umt_vec_sort(&summary->lines, compare_lines);
    umt_vec_each (use, &summary->uses) {
        struct umt_object_total *object = &summary->objects.items[use->object];
        object->uses = use - object->use_count++;
    }
    umt_vec_each (line, &summary->lines) {
        struct umt_object_total *object = &summary->objects.items[line->object];
        object->lines = line - object->line_count++;
    }
}

static double traced_share(const struct umt_totals *totals)
{
    if (totals->kernel_seconds > 0)
        return totals->traced_seconds / totals->kernel_seconds;
    return totals->launches ? (double)totals->traced_launches / (double)totals->launches : 1;
}

static bool check_phase(const struct umt_summary *summary, const char *phase, struct umt_error *err)
{
    size_t number;
    if (!phase || umt_names_find(&summary->phases, phase, &number))
        return true;
    if (!summary->phases.count)
        return umt_fail(err, "the recording has no phases; leave out --phase, or mark them in the "
                             "program with umtune.h or NVTX");
    struct umt_text known = {0};
    for (size_t i = 0; i < summary->phases.count; i++)
        umt_text_printf(&known, "%s%s", i ? ", " : "", summary->phases.names[i]);
    umt_error_set(err, "the recording has no phase '%s'; choose one of: %s", phase, known.chars);
    umt_text_free(&known);
    return false;
}

bool umt_summary_load(struct umt_summary *summary, const char *const *paths, size_t path_count,
                      const struct umt_summary_options *options, struct umt_error *err)
{
    static const struct umt_summary_options defaults = {0};
    options = options ? options : &defaults;
    *summary = (struct umt_summary){.complete = true};
    for (size_t i = 0; i < path_count; i++)
        if (!add_process(summary, paths[i], options, err))
            return false;
    umt_vec_each (object, &summary->objects)
        umt_stats_add(&summary->groups.items[object->group].stats, &object->usage.stats);
    give_objects_their_lists(summary);
    summary->traced_share = traced_share(&summary->totals);
    return check_phase(summary, options->phase, err);
}
