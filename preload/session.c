#include "preload/session.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "hints/backends.h"
#include "hints/host_memory.h"
#include "plans/ranks.h"
#include "preload/cpu_touches.h"
#include "preload/faults.h"
#include "preload/hooks.h"
#include "preload/recorder.h"
#include "preload/say.h"
#include "preload/totals.h"
#include "support/mutex.h"

enum { EXIT_PATIENCE_SECONDS = 5 };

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
static void finish(bool flushes_output)
{
    if (state != RUNNING || getpid() != own_process)
        return;
    cpu_touches_record();
    umt_timeline_close(the_session.tracker.timeline);
    /* Where both streams go to one file, our line would land inside one of the program's. */
    if (flushes_output && ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    if (inside_umtune || !umt_mutex_try(&mutex))
        return;
    umt_vec_each (device, &the_session.devices)
        totals_say_moves((*device)->heap, the_session.held_ns);
    umt_mutex_unlock(&mutex);
}

static void finish_at_exit(void)
{
    finish(true);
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
        finish(false);
    }
    _Exit(status);
}

/* CUDA does not survive a fork, and the recording is the parent's. */
static void disable_in_child(void)
{
    state = DISABLED;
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
    session->tracker.mutex = &mutex;
    session->tracker.current = &session->context;
    session->host.budget_bytes = settings->host_budget_bytes
                                     ? settings->host_budget_bytes
                                     : umt_host_memory_allowed("") / umt_ranks_find().on_node;
    session->tracker.compute_capability = gpu.compute_capability;
    session->tracker.cards_differ = cards_differ(&session->cu, gpu.compute_capability);
    session->tracker.sites = umt_sites_create(session->plan.wrappers.items,
                                              session->plan.wrappers.count, !settings->untimed);
    if (settings->output)
        recorder_start(&session->tracker, settings, &session->plan, &gpu, prepare_end);
    own_process = getpid();
    atexit(finish_at_exit);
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

struct device *session_find_device(const struct session *session, CUdevice ordinal)
{
    umt_vec_each (device, &session->devices)
        if ((*device)->ordinal == ordinal)
            return *device;
    return NULL;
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
