#include "preload/session.h"

#include <signal.h>
#include <unistd.h>

#include "hints/backends.h"
#include "hints/host_memory.h"
#include "plans/ranks.h"
#include "preload/blocks.h"
#include "preload/cpu_touches.h"
#include "preload/faults.h"
#include "preload/hooks.h"
#include "preload/phases.h"
#include "preload/say.h"
#include "preload/totals.h"
#include "support/file.h"
#include "support/mutex.h"
#include "support/size.h"

enum { CUDA_MALLOC_ALIGNMENT = 512, EXIT_PATIENCE_SECONDS = 5 };
/* Left free beside the budget, for modules that load later and for the probes' counters. */
#define BALLAST_SLACK_BYTES (32 * UMT_MIB)
/* Modules, thread stacks and umtune's counters take device memory as the program goes on. */
#define MAX_HEADROOM_BYTES (512 * UMT_MIB)

static struct session the_session;
static struct umt_mutex mutex = UMT_MUTEX(UMT_RANK_SESSION);
static _Atomic enum { NOT_STARTED, RUNNING, DISABLED } state;
static pid_t own_process; /* a child of vfork shares all else */
static _Thread_local CUstreamCaptureMode programs_capture_mode;

/* The state as of the last hook, for threads that do not take the session's mutex. */
static _Atomic bool follows_launches = true, follows_copies = true;
static struct umt_mutex totals_mutex = UMT_MUTEX(UMT_RANK_LEAF);
static struct umt_end totals;

static void publish(struct session *session)
{
    struct umt_end end = {.host_peak_bytes = session->host.peak_bytes,
                          .ballast_bytes = session->ballast_bytes,
                          .tracker_bytes = umt_tracker_device_bytes(&session->tracker),
                          .held_ns = session->held_ns};
    bool launches = session->tracker.follows_work;
    bool copies = session->has_synchronous_buffers;
    umt_vec_each (device, &session->devices) {
        totals_add(&end, (*device)->heap);
        launches |= umt_policy_wants_launches((*device)->heap->policy);
        copies |= (*device)->has_overflowed;
    }
    atomic_store_explicit(&follows_launches, launches, memory_order_relaxed);
    atomic_store_explicit(&follows_copies, launches || copies, memory_order_relaxed);
    umt_mutex_lock(&totals_mutex);
    totals = end;
    umt_mutex_unlock(&totals_mutex);
}

static struct umt_end prepare_end(void)
{
    faults_flush();
    umt_mutex_lock(&totals_mutex);
    struct umt_end end = totals;
    umt_mutex_unlock(&totals_mutex);
    return end;
}

/* The back end lives on, since static destructors may still free memory. */
static void finish(void)
{
    if (state != RUNNING || getpid() != own_process)
        return;
    cpu_touches_record();
    umt_timeline_close(the_session.tracker.timeline);
    if (inside_umtune || !umt_mutex_try(&mutex))
        return;
    umt_vec_each (device, &the_session.devices)
        totals_say_moves((*device)->heap, the_session.held_ns);
    umt_mutex_unlock(&mutex);
}

static volatile sig_atomic_t exit_status;

static void exit_at_once(int number)
{
    (void)number;
    _Exit(exit_status);
}

/* Python's worker processes end so, and skip atexit. So do signal handlers, whose thread may hold
 * a mutex of malloc's or the driver's for good; hence the alarm. umtune's own code ends by _Exit.
 */
UMT_EXPORT void _exit(int status)
{
    if (!inside_umtune && state == RUNNING && getpid() == own_process) {
        sigset_t alarms;
        sigemptyset(&alarms);
        sigaddset(&alarms, SIGALRM);
        exit_status = status;
        signal(SIGALRM, exit_at_once);
        pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
        alarm(EXIT_PATIENCE_SECONDS);
        finish();
    }
    _Exit(status);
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

static void open_recording(struct session *session, const struct umt_gpu *gpu)
{
    const struct umt_settings *settings = &session->settings;
    struct umt_tracker *tracker = &session->tracker;
    struct umt_timeline_options options = {settings->output, settings->stop_launches,
                                           settings->stop_gpu_ns, prepare_end};
    struct umt_error err;
    tracker->timeline = umt_timeline_open(&session->cu, &options, &err);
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
    record_run(session, gpu);
    phases_start_recording(tracker->timeline);
    if (settings->faults)
        faults_record(tracker);
}

static bool cards_differ(const struct umt_driver *cu, unsigned compute_capability)
{
    struct umt_gpu other;
    for (CUdevice device = 0; umt_gpu_describe(cu, device, &other, NULL); device++)
        if (other.compute_capability != compute_capability)
            return true;
    return false;
}

static void *find_in_driver(void *library, const char *symbol)
{
    (void)library;
    return hook_symbol(DRIVER_LIBRARY, symbol);
}

/* Ends the process if the back end cannot work, since what it measured would be taken for that
 * back end's. */
static void settle_backend(struct session *session, CUdevice device)
{
    struct umt_settings *settings = &session->settings;
    bool is_forbidden = umt_backend_traits(settings->backend)->needs_managed_memory &&
                        !settings->dry_run && umt_managed_forbidden();
    if (is_forbidden)
        say("UMTUNE_NO_MANAGED forbids the managed back end, so this run uses pinned");
    if (is_forbidden || settings->backend == UMT_BACKEND_UNSET)
        settings->backend = UMT_BACKEND_PINNED;
    const struct umt_backend_ops *ops = umt_backend_ops(settings->backend);
    struct umt_error why;
    if (!settings->dry_run && ops->check && !ops->check(&session->cu, device, &why)) {
        say("%s", why.message);
        _Exit(UMT_EXIT_FAILURE);
    }
}

/* False, and to be tried again, while the driver is not ready. */
static bool start(struct session *session, bool needs_context)
{
    static struct umt_gpu gpu;
    CUdevice device = 0;
    if (!session->cu.library && !umt_driver_open(&session->cu, find_in_driver, NULL))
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
    settle_backend(session, device);
    struct umt_error err;
    if (settings->plan && !umt_plan_read(&session->plan, settings->plan, &err)) {
        say("%s; the program runs without rules", err.message);
        umt_plan_free(&session->plan);
    }
    session->tracker.cu = &session->cu;
    session->host.budget_bytes = settings->host_budget_bytes
                                     ? settings->host_budget_bytes
                                     : umt_host_memory_allowed("") / umt_ranks_find().on_node;
    session->tracker.compute_capability = gpu.compute_capability;
    session->tracker.cards_differ = cards_differ(&session->cu, gpu.compute_capability);
    session->tracker.sites = umt_sites_create(session->plan.wrappers.items,
                                              session->plan.wrappers.count, !settings->untimed);
    if (settings->output)
        open_recording(session, &gpu);
    own_process = getpid();
    atexit(finish);
    pthread_atfork(NULL, NULL, disable_in_child);
    state = RUNNING;
    return true;
}

static struct session *enter(bool needs_context)
{
    if (inside_umtune || state == DISABLED)
        return NULL;
    struct session *session = &the_session;
    inside_umtune = true;
    umt_mutex_lock(&mutex);
    if (state == NOT_STARTED && !start(session, needs_context)) {
        umt_mutex_unlock(&mutex);
        inside_umtune = false;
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

struct session *session_enter_for_launch(void)
{
    return atomic_load_explicit(&follows_launches, memory_order_relaxed) ? enter(true) : NULL;
}

struct session *session_enter_for_copy(void)
{
    return atomic_load_explicit(&follows_copies, memory_order_relaxed) ? enter(true) : NULL;
}

CUresult session_leave(struct session *session, CUresult result)
{
    publish(session);
    session->cu.cuThreadExchangeStreamCaptureMode(&programs_capture_mode);
    umt_mutex_unlock(&mutex);
    inside_umtune = false;
    return result;
}

struct umt_context *session_pause(struct session *session)
{
    struct umt_context *context = session->context;
    umt_mutex_unlock(&mutex);
    return context;
}

void session_resume(struct session *session, struct umt_context *context)
{
    umt_mutex_lock(&mutex);
    session->context = context;
}

CUcontext session_owner(const struct session *session, CUcontext context)
{
    CUcontext primary = umt_map_pointer(&session->green_contexts, (uintptr_t)context);
    return primary ? primary : context;
}

bool session_is_capturing(const struct session *session, CUcontext owner)
{
    umt_vec_each (capture, &session->captures)
        if (capture->context == owner)
            return true;
    return false;
}

CUcontext session_primary(const struct session *session, CUdevice ordinal)
{
    const struct umt_driver *cu = &session->cu;
    unsigned flags;
    int active = 0;
    CUcontext primary = NULL;
    if (cu->cuDevicePrimaryCtxGetState(ordinal, &flags, &active) == CUDA_SUCCESS && active &&
        cu->cuDevicePrimaryCtxRetain(&primary, ordinal) == CUDA_SUCCESS)
        cu->cuDevicePrimaryCtxRelease(ordinal);
    return primary;
}

/* ---- Devices ---- */

static bool is_current(const struct session *session, const struct device *device)
{
    return session->context && session->context->device == device->ordinal;
}

static void take_ballast(struct session *session, struct device *device)
{
    uint64_t leave = session->settings.budget_bytes * UMT_MAX(session->settings.ranks_per_gpu, 1);
    bool has_hard_budget = umt_backend_traits(session->settings.backend)->has_hard_budget;
    if (has_hard_budget)
        leave +=
            BALLAST_SLACK_BYTES + (session->tracker.probes ? session->plan.peak_bytes / 100 : 0);
    struct umt_error err;
    size_t free_bytes = 0, total_bytes;
    session->cu.cuMemGetInfo(&free_bytes, &total_bytes);
    device->ballast_context = session_owner(session, session->context->handle);
    device->ballast = umt_ballast_take(&session->cu, leave, device->gpu.drives_display, &err);
    if (!device->ballast)
        umt_tracker_warn(&session->tracker, "%s; the program runs without ballast", err.message);
    else if (free_bytes < leave && !has_hard_budget)
        umt_tracker_warn(&session->tracker,
                         "only %s of the GPU is free, so the budget of %s is not reached",
                         umt_size_label(free_bytes).text, umt_size_label(leave).text);
    session->ballast_bytes = UMT_MAX(session->ballast_bytes, umt_ballast_bytes(device->ballast));
}

/* This process's share of what is free, less room for the driver to grow if the budget is hard. */
static uint64_t default_budget(const struct session *session, const struct device *device)
{
    const struct umt_driver *cu = &session->cu;
    CUcontext context = is_current(session, device) ? session->context->handle
                                                    : session_primary(session, device->ordinal);
    /* Only a context can tell what is free, and the first will take about a GiB. */
    size_t bytes = device->gpu.bytes - UMT_MIN(device->gpu.bytes / 8, UMT_GIB), total_bytes;
    if (context && cu->cuCtxPushCurrent(context) == CUDA_SUCCESS) {
        cu->cuMemGetInfo(&bytes, &total_bytes);
        cu->cuCtxPopCurrent(&context);
    }
    if (umt_backend_traits(session->settings.backend)->has_hard_budget)
        bytes = umt_round_down(bytes - UMT_MIN(bytes / 16, MAX_HEADROOM_BYTES), UMT_BLOCK_BYTES);
    return bytes / UMT_MAX(session->settings.ranks_per_gpu, 1);
}

static void warn(void *session, const char *message)
{
    umt_tracker_warn(&((struct session *)session)->tracker, "%s", message);
}

/* It is asked at a quiet point, when the last use of whatever was freed has ended. */
static bool is_dead(void *listener, CUdeviceptr address, uint64_t bytes)
{
    const struct session *session = listener;
    umt_vec_each (retired, &session->retired)
        if (retired->object && address - retired->buffer->address < retired->buffer->bytes)
            return true;
    return blocks_are_dead(address, bytes);
}

/* 0 if unknown. A lane of PCIe 3 delivers about 0.8 GB/s, and each generation doubles that. */
static double link_rate(const struct umt_gpu *gpu)
{
    return gpu->coherent_link ? 0 : 0.1e9 * gpu->pcie_lanes * (1U << gpu->pcie_generation);
}

static struct device *open_device(struct session *session, CUdevice ordinal)
{
    const struct umt_settings *settings = &session->settings;
    struct device *device = umt_calloc(1, sizeof *device);
    device->ordinal = ordinal;
    umt_gpu_describe(&session->cu, ordinal, &device->gpu, NULL);
    /* Counts are by page, so under probes no two allocations share one. */
    bool probes = session->tracker.probes;
    device->heap = umt_heap_create(&(struct umt_heap_options){
        .ops = umt_backend_ops(settings->backend),
        .policy = {&session->plan, settings->backend,
                   settings->budget_bytes ? settings->budget_bytes
                                          : default_budget(session, device),
                   probes ? UMT_PAGE_BYTES : CUDA_MALLOC_ALIGNMENT, link_rate(&device->gpu)},
        .source = {&session->cu, &session->host, ordinal, .numa_node = device->gpu.host_numa_node},
        .is_budget_given = settings->budget_bytes,
        .page_bytes = probes ? UMT_PAGE_BYTES : (uint64_t)sysconf(_SC_PAGESIZE),
        .dry_run = settings->dry_run ? stderr : NULL,
        .listener = session,
        .warn = warn,
        .is_dead = is_dead,
    });
    umt_vec_push(&session->devices, device);
    return device;
}

struct device *session_find_device(const struct session *session, CUdevice ordinal)
{
    umt_vec_each (device, &session->devices)
        if ((*device)->ordinal == ordinal)
            return *device;
    return NULL;
}

struct device *session_device(struct session *session, CUdevice ordinal)
{
    const struct umt_settings *settings = &session->settings;
    struct device *device = session_find_device(session, ordinal);
    if (!device)
        device = open_device(session, ordinal);
    if (settings->ballast && settings->budget_bytes && !settings->dry_run &&
        !device->ballast_context && is_current(session, device))
        take_ballast(session, device);
    return device;
}
