#include "cli/tuning/trials.h"

#include <inttypes.h>

#include "cli/common/paths.h"
#include "cli/common/recording_check.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "recording/summary_load.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

/* A plain run of this length makes a program slow to run. */
enum { SLOW_SECONDS = 10 };

static bool check_same_work(const struct umt_trials *trials, const struct umt_summary *other,
                            const char *label)
{
    const struct umt_summary *plain = &trials->plain.summary;
    /* The first process of a job to reach its limit takes the others with it, wherever they are. */
    bool ends_unevenly = plain->end.stopped && plain->processes.count > 1;
    if (ends_unevenly ||
        (!umt_launch_difference(plain, other) && !umt_peak_difference(plain, other)))
        return true;
    umt_warn("the run with %s did different work: %" PRIu64 " launches and a peak of %s, against "
             "%" PRIu64 " and %s. The program's course depends on timing or chance, so compare "
             "its times with care, and check its answer",
             label, other->totals.launches, umt_size_label(other->totals.peak_bytes).text,
             plain->totals.launches, umt_size_label(plain->totals.peak_bytes).text);
    return false;
}

/* A slower run would reach --for sooner, so the plain run's launches become the limit. */
static void settle_launches(struct umt_trials *trials)
{
    const struct umt_call *call = trials->runner.call;
    const struct umt_summary *plain = &trials->plain.summary;
    struct umt_summary whole = {0};
    if (!plain->end.stopped)
        return;
    if (call->phase &&
        umt_summary_load(&whole, (const char *const *)trials->plain.output.files.items,
                         trials->plain.output.files.count, NULL, NULL))
        plain = &whole;
    umt_vec_each (process, &plain->processes)
        trials->launches = UMT_MAX(trials->launches, process->totals.launches);
    umt_summary_free(&whole);
    umt_note("every run ends after the first %" PRIu64
             " launches, wherever the program is in writing its own files",
             trials->launches);
}

static void cover_same_launches(const struct umt_trials *trials, struct umt_settings *settings)
{
    settings->stop_launches = trials->launches;
    settings->stop_gpu_ns = 0;
}

char *umt_times_path(const char *kept)
{
    const char *extension = umt_path_extension(kept);
    return umt_format("%.*s.times%s", (int)(extension - kept), kept, extension);
}

/* Python takes seconds to load a framework, in every run. */
static bool is_python(const struct umt_summary *summary)
{
    umt_vec_each (process, &summary->processes) {
        char *program = umt_strndup(process->run.command, strcspn(process->run.command, " "));
        bool found = strstr(basename(program), "python");
        free(program);
        if (found)
            return true;
    }
    return false;
}

static bool try_run(struct umt_trials *trials, struct umt_request request,
                    struct umt_outcome *outcome, struct umt_error *err)
{
    bool ok = umt_runner_try(&trials->runner, request, outcome, err);
    if (outcome->result.wall_seconds > 0) /* it was started */
        trials->last_run_was_cut = outcome->result.status || (outcome->summary.end.stopped &&
                                                              !trials->plain.summary.end.stopped);
    return ok;
}

static bool run_plain(struct umt_trials *trials, const char *kept, struct umt_error *err)
{
    struct umt_request request = umt_runner_request(&trials->runner);
    char *path = kept ? umt_times_path(kept) : NULL;
    request.settings.output = path;
    bool ok = try_run(trials, request, &trials->plain, err);
    free(path);
    if (!ok)
        return false;
    const struct umt_totals *totals = &trials->plain.summary.totals;
    if (!totals->launches)
        return umt_fail(err,
                        "%s launched no kernel, so there is nothing to tune; check its "
                        "arguments, and --for or --phase",
                        trials->runner.call->program[0]);
    umt_note("plain run: %s of GPU work, %s wall, a peak of %s",
             umt_duration_label(totals->seconds).text,
             umt_duration_label(trials->plain.result.wall_seconds).text,
             umt_size_label(totals->peak_bytes).text);
    trials->is_slow =
        trials->plain.result.wall_seconds >= SLOW_SECONDS || is_python(&trials->plain.summary);
    settle_launches(trials);
    return true;
}

static bool run_probed(struct umt_trials *trials, const char *kept, struct umt_error *err)
{
    struct umt_request request = umt_runner_request(&trials->runner);
    cover_same_launches(trials, &request.settings);
    request.settings.probes = true;
    request.settings.output = kept;
    const struct umt_summary *summary = &trials->probed.summary;
    if (!try_run(trials, request, &trials->probed, err)) {
        /* After Ctrl-C, a part that reached the peak still gives a plan of the right size. */
        if (!umt_interrupt || !summary->totals.launches ||
            umt_peak_difference(&trials->plain.summary, summary))
            return false;
        umt_warn("the plan rests on the first %" PRIu64 " of %" PRIu64 " launches",
                 summary->totals.launches, trials->plain.summary.totals.launches);
        return true;
    }
    umt_note("probed run: %.0f%% of kernel time was traced", 100 * summary->traced_share);
    for (size_t i = 0; i < summary->notes.count; i++)
        umt_warn("%s", summary->notes.names[i]);
    check_same_work(trials, summary, "probes");
    return true;
}

static bool check_complete(const struct umt_outcome *outcome, struct umt_error *err)
{
    return umt_interrupt || umt_check_complete(&outcome->summary, NULL) ||
           umt_fail(
               err,
               "a process was killed or called _exit, so its recording lacks the end of its work; "
               "end the runs earlier with --for, or give --allow-incomplete");
}

bool umt_trials_open(struct umt_trials *trials, const struct umt_call *call, const char *kept,
                     bool allows_incomplete, struct umt_error *err)
{
    *trials = (struct umt_trials){0};
    bool ok = umt_runner_open(&trials->runner, call, err) && run_plain(trials, kept, err) &&
              (allows_incomplete || check_complete(&trials->plain, err)) &&
              run_probed(trials, kept, err) &&
              (allows_incomplete || check_complete(&trials->probed, err));
    if (!ok) {
        umt_recording_output_discard(&trials->plain.output);
        umt_recording_output_discard(&trials->probed.output);
        return false;
    }
    /* The two are a pair, so both replace older ones, or neither. */
    return !umt_outcome_succeeded(&trials->probed) ||
           (umt_outcome_keep(&trials->plain, err) && umt_outcome_keep(&trials->probed, err));
}

void umt_trials_finish(struct umt_trials *trials)
{
    if (!trials->last_run_was_cut || !umt_outcome_succeeded(&trials->plain))
        return;
    const char *program = trials->runner.call->program[0];
    if (!umt_interrupt) {
        umt_note("running %s to its end once more, so that its own files are whole", program);
        struct umt_request request = umt_runner_request(&trials->runner);
        cover_same_launches(trials, &request.settings);
        struct umt_outcome outcome;
        struct umt_error why;
        if (!try_run(trials, request, &outcome, &why))
            umt_warn("%s", why.message);
        umt_outcome_free(&outcome);
    }
    if (trials->last_run_was_cut)
        umt_warn("the last run of %s did not reach its end, so its own files may be half written",
                 program);
}

void umt_trials_close(struct umt_trials *trials)
{
    umt_outcome_free(&trials->plain);
    umt_outcome_free(&trials->probed);
    umt_runner_close(&trials->runner);
}

/* Processes come up in any order, so each probed one takes the first plain one of its rank. */
static bool pair_processes(const struct umt_summary *probed, const struct umt_summary *plain,
                           const char **base_paths)
{
    for (size_t taken = 0; taken < plain->processes.count; taken++) {
        const struct umt_process *base = &plain->processes.items[taken];
        size_t i = 0;
        while (i < probed->processes.count &&
               (base_paths[i] || probed->processes.items[i].run.rank != base->run.rank))
            i++;
        if (i == probed->processes.count)
            return false;
        base_paths[i] = base->path;
    }
    return plain->processes.count == probed->processes.count;
}

struct umt_trace *umt_trials_trace(const struct umt_trials *trials, struct umt_error *err)
{
    const struct umt_call *call = trials->runner.call;
    const umt_paths *paths = &trials->probed.output.files;
    const char **base_paths = umt_calloc(paths->count, sizeof *base_paths);
    bool paired = pair_processes(&trials->probed.summary, &trials->plain.summary, base_paths);
    struct umt_trace_options options = umt_call_trace_options(call);
    options.base_paths = paired ? base_paths : NULL;
    struct umt_trace *trace =
        umt_trace_load((const char *const *)paths->items, paths->count, &options, err);
    free(base_paths);
    return trace;
}

static void outcome_json(const struct umt_outcome *outcome, const char *key, struct umt_json *json)
{
    umt_json_object(json, key);
    umt_json_string(json, "source", "measured");
    umt_json_number(json, "seconds", outcome->summary.totals.seconds);
    umt_json_number(json, "elapsed_seconds", outcome->summary.totals.elapsed_seconds);
    umt_json_number(json, "kernel_seconds", outcome->summary.totals.kernel_seconds);
    umt_json_number(json, "wall_seconds", outcome->result.wall_seconds);
    umt_json_count(json, "launches", outcome->summary.totals.launches);
    umt_json_end(json);
}

void umt_trials_json(const struct umt_trials *trials, struct umt_json *json)
{
    umt_json_count(json, "runs", trials->runner.runs);
    outcome_json(&trials->plain, "plain", json);
    outcome_json(&trials->probed, "probed", json);
}

static enum umt_run_status status_of(const struct umt_trials *trials,
                                     const struct umt_summary *summary, double most_seconds)
{
    bool fell_short = summary->totals.launches < trials->plain.summary.totals.launches;
    bool was_cut = most_seconds && summary->end.stopped && (fell_short || !trials->launches);
    return was_cut ? UMT_RUN_STOPPED : UMT_RUN_FINISHED;
}

struct umt_measurement umt_trials_measure(struct umt_trials *trials, struct umt_request request,
                                          const char *label, double most_seconds)
{
    cover_same_launches(trials, &request.settings);
    /* The library counts all of a process's work, and knows no --phase. */
    if (trials->runner.call->phase)
        most_seconds = 0;
    request.settings.stop_gpu_ns = (uint64_t)(most_seconds * 1e9);

    struct umt_outcome outcome;
    struct umt_error err;
    bool ok = try_run(trials, request, &outcome, &err);
    const struct umt_summary *summary = &outcome.summary;
    struct umt_measurement measured = {
        .status = ok ? status_of(trials, summary, most_seconds) : UMT_RUN_FAILED,
        .seconds = summary->totals.seconds,
        .elapsed_seconds = summary->totals.elapsed_seconds,
        .wall_seconds = outcome.result.wall_seconds,
        .share_done =
            (double)summary->totals.launches / (double)trials->plain.summary.totals.launches,
    };
    if (umt_interrupt)
        measured.status = UMT_NOT_RUN;
    else if (outcome.result.timed_out)
        measured.status = UMT_RUN_STOPPED;
    else if (!ok)
        umt_warn("the run with %s failed: %s", label, err.message);
    measured.same_work =
        measured.status == UMT_RUN_FINISHED && check_same_work(trials, summary, label);
    umt_outcome_free(&outcome);
    return measured;
}
