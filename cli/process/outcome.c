#include "cli/process/outcome.h"

#include "cli/common/recordings.h"
#include "cli/common/scenario.h"
#include "cli/common/terminal.h"
#include "recording/summary_load.h"
#if UMTUNE_CUDA
#include "driver/driver.h"
#endif

#define KEEP_IN_FOREGROUND "to measure them, keep them in the foreground, or `wait` for them"

bool umt_outcome_read(struct umt_outcome *outcome, const struct umt_call *call,
                      bool counts_accesses, struct umt_error *err)
{
    struct umt_summary_options options = umt_call_summary_options(call);
    options.skips_pages = !counts_accesses;
    const umt_paths *files = &outcome->output.files;
    umt_recording_output_collect(&outcome->output, outcome->result.left_processes);
    if (files->count && !umt_summary_load(&outcome->summary, (const char *const *)files->items,
                                          files->count, &options, err))
        return false;
    if (!outcome->output.was_started || outcome->summary.complete)
        return true;
    umt_recording_output_has_room(&outcome->output, &outcome->write_failure);
    if (files->count && outcome->result.left_processes && !outcome->result.status)
        umt_warn(
            "%s left processes running, whose further work is not counted; " KEEP_IN_FOREGROUND,
            call->program[0]);
    return true;
}

struct umt_trace *umt_outcome_sizes(const struct umt_outcome *outcome, const struct umt_call *call,
                                    struct umt_error *err)
{
    const umt_paths *files = &outcome->output.files;
    struct umt_trace_options options = umt_call_trace_options(call);
    options.sizes_only = true;
    return umt_trace_load((const char *const *)files->items, files->count, &options, err);
}

bool umt_outcome_succeeded(const struct umt_outcome *outcome)
{
    /* When umtune ends one process of a job, its launcher and its peers may complain. */
    return outcome->output.files.count && !outcome->write_failure.message[0] &&
           (!outcome->result.status || outcome->summary.end.stopped);
}

void umt_outcome_explain_empty(const struct umt_outcome *outcome, const char *program,
                               struct umt_error *err)
{
    if (outcome->output.was_started && outcome->result.status) {
        umt_error_set(err,
                      "%s began to use the GPU, but ended before any of its work was recorded%s",
                      program, outcome->saw_budget ? "; " UMT_CARD_SIZE_CURE : "");
        return;
    }
    if (outcome->result.left_processes && !outcome->result.status) {
        umt_error_set(err,
                      "%s had done no GPU work when it ended, but left processes "
                      "running; " KEEP_IN_FOREGROUND,
                      program);
        return;
    }
#if UMTUNE_CUDA
    struct umt_driver driver;
    if (!umt_driver_start(&driver, err)) {
        umt_error_set(err, "%s did no GPU work: %s", program, err->message);
        return;
    }
#endif
    const char *first_cure = outcome->saw_budget ? UMT_CARD_SIZE_CURE "; otherwise, " : "";
    if (outcome->result.status)
        umt_error_set(err,
                      "%s did no GPU work before it ended; %sif it works without umtune, see "
                      "`umtune doctor`",
                      program, first_cure);
    else
        umt_error_set(err,
                      "%s did no GPU work that umtune saw; %scheck that it uses CUDA, and that it "
                      "keeps LD_PRELOAD (sudo, containers and fully static programs do not)",
                      program, first_cure);
}

bool umt_outcome_keep(struct umt_outcome *outcome, struct umt_error *err)
{
    bool ok = umt_recording_output_commit(&outcome->output, err);
    for (size_t i = 0; i < outcome->summary.processes.count; i++)
        outcome->summary.processes.items[i].path = outcome->output.files.items[i];
    return ok;
}

void umt_outcome_free(struct umt_outcome *outcome)
{
    umt_summary_free(&outcome->summary);
    umt_recording_output_close(&outcome->output);
}
