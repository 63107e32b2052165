#include "preload/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "preload/annotations.h"
#include "preload/faults.h"
#include "preload/hooks.h"
#include "preload/promotion.h"
#include "preload/unified.h"
#include "support/file.h"
#include "support/size.h"

enum { CUDA_MALLOC_ALIGNMENT = 512 };
/* Left free beside the budget, for modules that load later and for the probes' counters. */
#define BALLAST_SLACK_BYTES (32 * UMT_MIB)

static struct session the_session;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum { NOT_STARTED, RUNNING, DISABLED } state;
static _Thread_local bool inside;
static _Thread_local CUstreamCaptureMode programs_capture_mode;

/* The end of the recording as it stood at the last hook, for a thread that cannot take the lock. */
static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER;
static struct umt_end totals;

void session_say(const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "umtune: %s\n", text);
}

static void update_totals(struct session *session)
{
    struct umt_end end = {.host_peak_bytes = session->host.peak_bytes,
                          .ballast_bytes = session->ballast_bytes,
                          .tracker_bytes = umt_tracker_device_bytes(&session->tracker)};
    for (size_t i = 0; i < session->cards.capacity; i++) {
        const struct umt_map_entry *entry = &session->cards.entries[i];
        const struct card *card = entry->used ? (void *)(uintptr_t)entry->value : NULL;
        if (card)
            end.device_peak_bytes =
                UMT_MAX(end.device_peak_bytes, umt_pinned_peak_bytes(card->pinned));
    }
    pthread_mutex_lock(&totals_lock);
    totals = end;
    pthread_mutex_unlock(&totals_lock);
}

static struct umt_end prepare_end(void)
{
    faults_flush();
    pthread_mutex_lock(&totals_lock);
    struct umt_end end = totals;
    pthread_mutex_unlock(&totals_lock);
    return end;
}

/* The back end lives on, since static destructors may still free memory. */
static void close_recording(void)
{
    if (state != RUNNING)
        return;
    unified_record_cpu_touches();
    umt_timeline_close(the_session.tracker.timeline);
}

/* CUDA does not survive a fork, and the recording is the parent's. */
static void disable_in_child(void)
{
    state = DISABLED;
}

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

static void record_run(struct session *session, const struct umt_gpu *gpu)
{
    const struct umt_settings *settings = &session->settings;
    struct umt_tracker *tracker = &session->tracker;
    int gpu_count = 0;
    session->cu.cuDeviceGetCount(&gpu_count);
    static struct umt_text wrappers;
    umt_vec_each (pattern, &session->plan.wrappers)
        umt_text_printf(&wrappers, "%s\n", *pattern);
    struct umt_pending_event pending = {.event.type = UMT_EVENT_RUN, .owned = command_line()};
    pending.event.run = (struct umt_run){
        .command = pending.owned,
        .backend = umt_backend_name(settings->backend),
        .budget_bytes = settings->budget_bytes,
        .probes = tracker->probes,
        .sample_rate = tracker->probes ? umt_counters_sample_rate(&tracker->counting) : 0,
        .faults = settings->faults && faults_start(),
        .locked = umt_managed_locked(),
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

static void open_recording(struct session *session, const struct umt_gpu *gpu)
{
    const struct umt_settings *settings = &session->settings;
    struct umt_tracker *tracker = &session->tracker;
    struct umt_timeline_options options = {settings->output, settings->stop_launches,
                                           settings->stop_gpu_ns, prepare_end};
    struct umt_error err;
    tracker->timeline = umt_timeline_open(&session->cu, &options, &err);
    if (!tracker->timeline) {
        session_say("nothing is recorded: %s", err.message);
        return;
    }
    tracker->follows_work = !settings->untimed;
    tracker->probes = settings->exact    ? UMT_PROBES_EXACT
                      : settings->probes ? UMT_PROBES_PAGES
                                         : UMT_PROBES_OFF;
    tracker->counting = (struct umt_counters_options){settings->exact, settings->skip};
    tracker->skips_repeats = !settings->exact && !settings->every_launch;
    record_run(session, gpu);
    annotations_record_open_phases(session);
    if (settings->faults)
        faults_record(tracker);
    atexit(close_recording);
}

static bool cards_differ(const struct umt_driver *cu, unsigned compute_capability)
{
    struct umt_gpu other;
    for (CUdevice device = 0; umt_gpu_describe(cu, device, &other, NULL); device++)
        if (other.compute_capability != compute_capability)
            return true;
    return false;
}

/* False, and to be tried again, while the driver is not ready. */
static bool start(struct session *session, bool needs_context)
{
    static struct umt_gpu gpu;
    CUdevice device = 0;
    if (!session->cu.library && !umt_driver_open(&session->cu, real_dlsym, NULL))
        return false;
    if (session->cu.cuCtxGetDevice(&device) != CUDA_SUCCESS && needs_context)
        return false;
    if (!umt_gpu_describe(&session->cu, device, &gpu, NULL))
        return false;

    struct umt_settings *settings = &session->settings;
    int gpu_count = 1;
    session->cu.cuDeviceGetCount(&gpu_count);
    umt_settings_import(settings);
    umt_settings_share(settings, (unsigned)gpu_count);
    if (settings->backend == UMT_BACKEND_UNSET)
        settings->backend = UMT_BACKEND_PINNED;
    promotion_settle_backend(session, device);
    struct umt_error err;
    if (settings->plan && !umt_plan_read(&session->plan, settings->plan, &err)) {
        session_say("%s; the program runs without rules", err.message);
        umt_plan_free(&session->plan);
    }
    session->host.cu = session->tracker.cu = &session->cu;
    session->host.budget_bytes =
        settings->host_budget_bytes ? settings->host_budget_bytes : umt_host_memory_allowed("");
    session->tracker.compute_capability = gpu.compute_capability;
    session->tracker.cards_differ = cards_differ(&session->cu, gpu.compute_capability);
    session->tracker.sites = umt_sites_create(session->plan.wrappers.items,
                                              session->plan.wrappers.count, !settings->untimed);
    if (settings->output)
        open_recording(session, &gpu);
    pthread_atfork(NULL, NULL, disable_in_child);
    state = RUNNING;
    return true;
}

static struct session *enter(bool needs_context)
{
    if (inside || state == DISABLED)
        return NULL;
    struct session *session = &the_session;
    inside = true;
    pthread_mutex_lock(&lock);
    if (state == NOT_STARTED && !start(session, needs_context)) {
        pthread_mutex_unlock(&lock);
        inside = false;
        return NULL;
    }
    /* In the default mode, umtune's own allocations would break the program's graph captures. */
    programs_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    session->cu.cuThreadExchangeStreamCaptureMode(&programs_capture_mode);
    session->context = umt_tracker_current_context(&session->tracker);
    if (session->context || !needs_context)
        return session;
    session_leave(session, CUDA_SUCCESS);
    return NULL;
}

struct session *session_enter(void)
{
    return enter(true);
}

struct session *session_enter_anywhere(void)
{
    return enter(false);
}

struct session *session_enter_if_started(void)
{
    return state == RUNNING ? enter(false) : NULL;
}

struct session *session_enter_for_work(void)
{
    return state == RUNNING && the_session.settings.untimed ? NULL : enter(true);
}

CUresult session_leave(struct session *session, CUresult result)
{
    update_totals(session);
    session->cu.cuThreadExchangeStreamCaptureMode(&programs_capture_mode);
    pthread_mutex_unlock(&lock);
    inside = false;
    return result;
}

static void take_ballast(struct session *session, struct card *card)
{
    uint64_t leave = session->settings.budget_bytes * UMT_MAX(session->settings.ranks_per_gpu, 1);
    if (session->settings.backend == UMT_BACKEND_PINNED)
        leave +=
            BALLAST_SLACK_BYTES + (session->tracker.probes ? session->plan.peak_bytes / 100 : 0);
    struct umt_error err;
    size_t free_bytes = 0, total_bytes;
    session->cu.cuMemGetInfo(&free_bytes, &total_bytes);
    card->ballast_context = session->context;
    card->ballast = umt_ballast_take(&session->cu, leave, card->gpu.drives_display, &err);
    if (!card->ballast)
        umt_tracker_warn(&session->tracker, "%s; the program runs without ballast", err.message);
    else if (free_bytes < leave && session->settings.backend == UMT_BACKEND_MANAGED)
        umt_tracker_warn(&session->tracker,
                         "only %s of the GPU is free, so the budget of %s is not reached",
                         umt_size_label(free_bytes).text, umt_size_label(leave).text);
    session->ballast_bytes = UMT_MAX(session->ballast_bytes, umt_ballast_bytes(card->ballast));
}

struct card *session_card(struct session *session, const struct umt_context *context)
{
    const struct umt_settings *settings = &session->settings;
    struct card *card = umt_map_pointer(&session->cards, (uint64_t)context->device);
    if (!card) {
        card = umt_calloc(1, sizeof *card);
        umt_gpu_describe(&session->cu, context->device, &card->gpu, NULL);
        /* Beside `managed`, it only serves plain memory. */
        static const struct umt_plan no_rules;
        card->managed = promotion_open_card(session, context->device);
        card->pinned = umt_pinned_create(&(struct umt_pinned_options){
            .mapper = {&session->cu, &session->host, context->device, card->gpu.host_numa_node},
            .plan = card->managed ? &no_rules : &session->plan,
            .budget_bytes = card->managed ? 0 : settings->budget_bytes,
            .sharers = settings->ranks_per_gpu,
            /* Counts are by page, so under probes no two allocations share one. */
            .alignment = session->tracker.probes ? UMT_PAGE_BYTES : CUDA_MALLOC_ALIGNMENT,
        });
        umt_map_put_pointer(&session->cards, (uint64_t)context->device, card);
    }
    if (settings->ballast && settings->budget_bytes && !settings->dry_run && !card->ballast_context)
        take_ballast(session, card);
    return card;
}
