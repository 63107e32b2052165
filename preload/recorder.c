#include "preload/recorder.h"

#include <unistd.h>

#include "preload/faults.h"
#include "preload/phases.h"
#include "preload/say.h"
#include "support/file.h"
#include "support/numbers.h"

static char *command_line(void)
{
    struct umt_text words = {0}, line = {0};
    umt_file_read("/proc/self/cmdline", 16 * UMT_MIB, &words, NULL);
    for (size_t at = 0; at < words.length; at += strlen(words.chars + at) + 1) {
        char *quoted = umt_shell_quote(words.chars + at);
        umt_text_printf(&line, "%s%s", at ? " " : "", quoted);
        free(quoted);
    }
    umt_text_free(&words);
    return line.chars;
}

static void record_run(struct umt_tracker *tracker, const struct umt_settings *settings,
                       const struct umt_plan *plan, const struct umt_gpu *gpu)
{
    int gpu_count = 0;
    tracker->cu->cuDeviceGetCount(&gpu_count);
    static struct umt_text wrappers;
    umt_vec_each (pattern, &plan->wrappers)
        umt_text_printf(&wrappers, "%s\n", *pattern);
    struct umt_pending_event pending = {.event.type = UMT_EVENT_RUN, .owned = command_line()};
    pending.event.run = (struct umt_run){
        .command = pending.owned,
        .backend = umt_backend_name(settings->backend),
        .budget_bytes = settings->budget_bytes,
        .probes = tracker->probes,
        .sample_rate = tracker->probes ? umt_counters_sample_rate(&tracker->counting) : 0,
        .faults = settings->faults && faults_start(),
        .locked = umt_managed_forbidden(),
        .dry_run = settings->dry_run,
        .process = (uint32_t)getpid(),
        .rank = (uint32_t)settings->rank,
        .gpu = gpu->name,
        .gpu_bytes = gpu->bytes,
        .gpu_count = (uint32_t)gpu_count,
        .compute_capability = gpu->compute_capability,
        .driver_release = gpu->driver_release,
        .pcie_generation = gpu->pcie_generation,
        .pcie_lanes = gpu->pcie_lanes,
        .coherent_link = gpu->coherent_link,
        .ranks_per_gpu = (uint32_t)settings->ranks_per_gpu,
        .wrappers = wrappers.chars,
    };
    umt_timeline_add_pending(tracker->timeline, &pending);
}

void recorder_start(struct umt_tracker *tracker, const struct umt_settings *settings,
                    const struct umt_plan *plan, const struct umt_gpu *gpu,
                    struct umt_end (*prepare_end)(void))
{
    struct umt_timeline_options options = {settings->output, settings->stop_launches,
                                           settings->stop_gpu_ns, prepare_end};
    struct umt_error err;
    tracker->timeline = umt_timeline_open(tracker->cu, &options, &err);
    if (!tracker->timeline) {
        say("nothing is recorded: %s", err.message);
        return;
    }
    tracker->follows_work = !settings->untimed;
    tracker->probes = settings->exact    ? UMT_PROBES_EXACT
                      : settings->probes ? UMT_PROBES_PAGES
                                         : UMT_PROBES_OFF;
    tracker->counting = (struct umt_counters_options){settings->exact, settings->skip};
    tracker->skips_repeats = !settings->exact && !settings->every_launch;
    record_run(tracker, settings, plan, gpu);
    phases_start_recording(tracker->timeline);
    if (settings->faults)
        faults_record(tracker);
}
