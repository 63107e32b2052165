#include "cli/common/recording_check.h"

#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "cli/common/paths.h"
#include "cli/common/terminal.h"
#include "recording/reader.h"
#include "recording/summary_load.h"
#include "support/numbers.h"
#include "support/size.h"

/* Atomics and timing let two runs of an iterative program differ by a few rounds. */
#define LAUNCH_TOLERANCE 0.1
#define PEAK_TOLERANCE 0.02

static void warn_of_partial(const char *path)
{
    char *absolute = umt_path_absolute(path);
    char *partial = umt_format("%s" UMT_PARTIAL_SUFFIX, absolute);
    struct stat whole, later;
    if (stat(path, &whole) == 0 && stat(partial, &later) == 0 && later.st_mtime >= whole.st_mtime)
        umt_warn("a later run than that of %s did not finish; its recording is %s", path, partial);
    free(partial);
    free(absolute);
}

struct rank_span {
    const char *path;
    char *command; /* NULL if it cannot be read */
    uint32_t rank;
    uint64_t first_ns, last_ns;
};

static struct rank_span read_span(const char *path, bool to_end)
{
    struct rank_span span = {.path = path};
    struct umt_reader *reader = umt_path_is_pipe(path) ? NULL : umt_reader_open(path, NULL);
    struct umt_event event;
    if (reader && umt_reader_next(reader, &event) && event.type == UMT_EVENT_RUN)
        span = (struct rank_span){path, umt_strdup(event.run.command), event.run.rank,
                                  event.time_ns, event.time_ns};
    while (span.command && to_end && umt_reader_next(reader, &event))
        span.last_ns = UMT_MAX(span.last_ns, event.time_ns);
    umt_reader_close(reader);
    return span;
}

/* The ranks of a job run at the same time, and nearly always the same command. */
static void warn_of_other_job(const umt_words *paths)
{
    struct rank_span first = read_span(paths->items[0], false);
    char *other = NULL;
    for (size_t i = 1; first.command && !other && i < paths->count; i++) {
        struct rank_span span = read_span(paths->items[i], false);
        if (span.command && span.rank != first.rank) {
            const struct rank_span *earlier = span.first_ns < first.first_ns ? &span : &first;
            uint64_t later_ns = UMT_MAX(span.first_ns, first.first_ns);
            if (earlier->last_ns < later_ns) {
                struct rank_span whole = read_span(earlier->path, true);
                (earlier == &first ? &first : &span)->last_ns = whole.last_ns;
                free(whole.command);
            }
            if (strcmp(span.command, first.command) != 0)
                other = umt_format("%s ran another command than %s", span.path, first.path);
            else if (earlier->last_ns < later_ns)
                other = umt_format("%s did not run at the same time as %s", span.path, first.path);
        }
        free(span.command);
    }
    if (other)
        umt_warn("%s; if they are ranks of different jobs, leave the older ones out", other);
    free(other);
    free(first.command);
}

void umt_warn_of_stale_recordings(const umt_words *paths)
{
    umt_vec_each (path, paths)
        warn_of_partial(*path);
    if (paths->count > 1)
        warn_of_other_job(paths);
}

/* Only probes tell a graph's kernels apart, so these are left out. */
static uint64_t direct_launches(const struct umt_summary *summary, const char *kernel)
{
    size_t number;
    if (!umt_names_find(&summary->kernel_names, kernel, &number))
        return 0;
    const struct umt_kernel_total *total = &summary->kernels.items[number];
    return total->launches - total->graph_launches;
}

/* The launches of `one` that `other` lacks, and all of them. */
static uint64_t excess_launches(const struct umt_summary *one, const struct umt_summary *other,
                                uint64_t *all)
{
    uint64_t excess = *all = 0;
    umt_vec_each (kernel, &one->kernels) {
        uint64_t launches = kernel->launches - kernel->graph_launches;
        excess += launches - UMT_MIN(launches, direct_launches(other, kernel->name));
        *all += launches;
    }
    return excess;
}

static double excess_share(const struct umt_summary *one, const struct umt_summary *other)
{
    uint64_t all, excess = excess_launches(one, other, &all);
    return excess ? (double)excess / (double)all : 0;
}

double umt_launch_difference(const struct umt_summary *one, const struct umt_summary *other)
{
    return fmax(excess_share(one, other), excess_share(other, one));
}

/* Only a probed run sees __device__ variables, which are immovable. */
double umt_peak_difference(const struct umt_summary *one, const struct umt_summary *other)
{
    const struct umt_totals *a = &one->totals, *b = &other->totals;
    double bytes = fabs((double)a->peak_bytes - (double)b->peak_bytes) -
                   fabs((double)a->immovable_bytes - (double)b->immovable_bytes);
    return bytes > 0 ? bytes / (double)UMT_MAX(a->peak_bytes, b->peak_bytes) : 0;
}

/* A recording that --for ended early holds the first part of the other's work. */
static bool is_first_part(const struct umt_summary *part, const struct umt_summary *whole)
{
    return (part->end.stopped || !part->complete) &&
           excess_share(part, whole) <= LAUNCH_TOLERANCE &&
           umt_peak_difference(part, whole) <= PEAK_TOLERANCE;
}

static bool check_pair(const char *path, const char *times_path, struct umt_error *err)
{
    struct umt_summary own = {0}, times = {0};
    const struct umt_summary_options options = {.skips_pages = true};
    bool ok = umt_summary_load(&own, &path, 1, &options, err) &&
              umt_summary_load(&times, &times_path, 1, &options, err);
    if (ok && !is_first_part(&own, &times) &&
        (umt_launch_difference(&own, &times) > LAUNCH_TOLERANCE ||
         umt_peak_difference(&own, &times) > PEAK_TOLERANCE))
        ok = umt_fail(err,
                      "--times %s is not a run of the same work as %s: %zu kernels, %" PRIu64
                      " launches and a peak of %s, against %zu, %" PRIu64 " and %s; make it with "
                      "`umtune run -o`, of the same program and input",
                      times_path, path, times.kernels.count, times.totals.launches,
                      umt_size_label(times.totals.peak_bytes).text, own.kernels.count,
                      own.totals.launches, umt_size_label(own.totals.peak_bytes).text);
    umt_summary_free(&own);
    umt_summary_free(&times);
    return ok;
}

bool umt_check_times(const struct umt_call *call, struct umt_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < call->times.count; i++)
        ok = check_pair(call->files.items[i], call->times.items[i], err);
    return ok;
}

bool umt_check_complete(const struct umt_summary *summary, struct umt_error *err)
{
    /* When umtune ends one process of a job, the launcher kills the others. */
    umt_vec_each (process, &summary->processes)
        if (process->damage && !summary->end.stopped)
            return umt_fail(err, "%s is incomplete: %s", process->path, process->damage);
    return true;
}
