#include "recording/summary.h"

#include "recording/scan.h"
#include "support/numbers.h"
#include "support/text.h"

bool umt_run_imported(const struct umt_run *run)
{
    return run->probes != UMT_PROBES_OFF && !*run->backend;
}

const char *umt_memory_kind_name(enum umt_memory_kind kind)
{
    static const char *const names[] = {"device", "managed", "host", "mapped", "variable", "part"};
    return names[kind];
}

enum umt_stat umt_stats_known(const struct umt_run *run)
{
    return run->faults ? UMT_STATS : UMT_STAT_FAULTS;
}

const char *umt_stat_name(enum umt_stat stat)
{
#define AS_NAME(id, name) #name,
    static const char *const names[] = {UMT_ACCESS_STATS(AS_NAME) UMT_PAGING_STATS(AS_NAME)};
    return names[stat];
}

void umt_stats_add(struct umt_stats *sum, const struct umt_stats *more)
{
    for (int stat = 0; stat < UMT_STATS; stat++)
        sum->of[stat] += more->of[stat];
}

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

static int falling(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_uses(const void *left, const void *right)
{
    const struct umt_use_total *a = left, *b = right;
    if (a->object != b->object)
        return falling(b->object, a->object);
    if (a->faults != b->faults)
        return falling(a->faults, b->faults);
    return a->accesses != b->accesses ? falling(a->accesses, b->accesses)
                                      : falling(b->kernel, a->kernel);
}

static int compare_lines(const void *left, const void *right)
{
    const struct umt_line_total *a = left, *b = right;
    if (a->object != b->object)
        return falling(b->object, a->object);
    return a->accesses != b->accesses ? falling(a->accesses, b->accesses)
                                      : falling(b->line, a->line);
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

struct rank {
    uint64_t keys[4];
    size_t index;
};

static struct rank rank_of(const struct umt_summary *summary, enum umt_view view, size_t index)
{
    if (view == UMT_BY_KERNEL) {
        const struct umt_kernel_total *kernel = &summary->kernels.items[index];
        const uint64_t *stats = kernel->stats.of;
        uint64_t nanoseconds = (uint64_t)UMT_MIN(kernel->seconds * 1e9, 0x1p63);
        return (struct rank){{stats[UMT_STAT_FAULTS], stats[UMT_STAT_H2D_BYTES], nanoseconds,
                              stats[UMT_STAT_ACCESSES]},
                             index};
    }
    const struct umt_usage *usage =
        view == UMT_BY_GROUP ? &summary->groups.items[index] : &summary->objects.items[index].usage;
    const uint64_t *stats = usage->stats.of;
    return (struct rank){{stats[UMT_STAT_FAULTS], stats[UMT_STAT_H2D_BYTES],
                          stats[UMT_STAT_ACCESSES], usage->bytes.peak},
                         index};
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    for (size_t i = 0; i < UMT_COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return falling(a->keys[i], b->keys[i]);
    return falling(b->index, a->index);
}

size_t *umt_summary_ranking(const struct umt_summary *summary, enum umt_view view, size_t *count)
{
    const size_t counts[] = {summary->objects.count, summary->groups.count, summary->kernels.count};
    *count = counts[view];
    struct rank *ranks = umt_calloc(*count, sizeof *ranks);
    size_t *order = umt_calloc(*count, sizeof *order);
    for (size_t i = 0; i < *count; i++)
        ranks[i] = rank_of(summary, view, i);
    qsort(ranks, *count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < *count; i++)
        order[i] = ranks[i].index;
    free(ranks);
    return order;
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

void umt_summary_free(struct umt_summary *summary)
{
    umt_vec_free(&summary->processes);
    umt_vec_free(&summary->objects);
    umt_vec_free(&summary->groups);
    umt_vec_free(&summary->kernels);
    umt_vec_free(&summary->uses);
    umt_vec_free(&summary->lines);
    struct umt_names *tables[] = {
        &summary->phases,       &summary->notes,      &summary->object_names, &summary->group_names,
        &summary->kernel_names, &summary->line_names, &summary->strings};
    for (size_t i = 0; i < UMT_COUNT(tables); i++)
        umt_names_free(tables[i]);
    umt_map_free(&summary->use_numbers);
}
