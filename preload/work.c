#include "preload/work.h"

#include <math.h>

#include "hints/mapped_buffers.h"
#include "preload/cpu_touches.h"
#include "preload/executables.h"
#include "preload/gate.h"
#include "preload/quiet_point.h"
#include "preload/retired.h"
#include "preload/uses.h"
#include "tracker/graphs.h"
#include "tracker/locking.h"

/* A quiet point is awaited for this long, and for twice what the queued launches should take. That
 * is a guess, so it is capped by what lies on the host: at a hundred crossings of it. */
static const double PATIENCE_SECONDS = 0.5, MOST_SECONDS_PER_GIB = 2, MOST_PATIENCE_SECONDS = 120;
enum { MAX_FAILURES = 8, STEPS_PER_SHORTAGE_CHECK = 16 };

struct timed_launch {
    struct umt_stopwatch watch;
    struct umt_heap *heap;
    uint64_t measurement;
};

/* Guarded by the session's mutex. */
static struct {
    umt_words words;
    use_list uses;
    UMT_VEC(struct timed_launch) timed; /* oldest first */
    uint64_t step_count;                /* of launches and copies that a policy has heard of */
    double busy_until;
    /* Quiet points that did not come are tried less often, and awaited less long. */
    unsigned failures_in_a_row;
    uint64_t waits_to_skip;
    double recent_failures;
} work;

static void give_time(struct umt_heap *heap, uint64_t measurement, double seconds)
{
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_TIME, .measurement = measurement,
                                                  .seconds = seconds});
}

static void end_timing(size_t place, uint64_t ns)
{
    struct timed_launch *timed = &work.timed.items[place];
    give_time(timed->heap, timed->measurement, (double)ns * 1e-9);
    umt_stopwatch_release(&timed->watch);
    umt_vec_remove(&work.timed, place);
}

static void collect_times(void)
{
    uint64_t ns;
    for (size_t place = 0; place < work.timed.count && place < 2;)
        if (umt_stopwatch_read(&work.timed.items[place].watch, &ns) == UMT_STOPWATCH_RUNNING)
            place++;
        else
            end_timing(place, ns);
}

void work_forget_context(const struct umt_context *context)
{
    for (size_t place = work.timed.count; place--;)
        if (work.timed.items[place].watch.context == context)
            end_timing(place, 0);
}

static const struct umt_action *find_action(const struct umt_heap *heap, enum umt_action_type type)
{
    umt_vec_each (action, &heap->actions)
        if (action->type == type)
            return action;
    return NULL;
}

static uint64_t measurement_asked(const struct umt_heap *heap)
{
    const struct umt_action *action = find_action(heap, UMT_DO_MEASURE);
    return action ? action->measurement : 0;
}

static void tell_policy(struct umt_heap *heap, struct umt_policy_launch launch)
{
    launch.uses = work.uses.items;
    launch.use_count = work.uses.count;
    work.step_count++;
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_LAUNCH, .launch = &launch});
}

static void describe_launch(struct session *session, struct umt_heap *heap,
                            const struct umt_launch_call *call)
{
    const CUlaunchConfig *config = &call->config;
    struct umt_policy_launch launch = {.key = (uintptr_t)call->graph};
    const struct umt_tracked_kernel *kernel =
        call->handle ? umt_kernels_find(&session->tracker, session->context, call->handle) : NULL;
    struct executable *executable = kernel ? NULL : executables_find(call->graph);
    const umt_words *words = executable ? executable_words(session, executable) : &work.words;
    work.words.count = work.uses.count = 0;
    if (kernel) {
        umt_launches_words(kernel, call, &work.words);
        launch = (struct umt_policy_launch){
            kernel->name, kernel->id + 1,
            (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ * config->blockDimX *
                config->blockDimY * config->blockDimZ,
            .shared_bytes = config->sharedMemBytes + (unsigned)kernel->static_shared_bytes};
    }
    uses_of_pointers(session, session->context->device, &launch, words, &work.uses);
    tell_policy(heap, launch);
}

void work_note_copy(struct session *session, const struct umt_copy *copy)
{
    struct device *device = session_find_device(session, session->context->device);
    if (!device || !umt_backend_traits(session->settings.backend)->moves_data ||
        !umt_policy_wants_launches(device->heap->policy) || copy->bytes < UMT_MIB)
        return;
    work.uses.count = 0;
    uses_of_range(session, device->ordinal, copy->destination, copy->bytes, 0, &work.uses);
    size_t written = work.uses.count;
    uses_of_range(session, device->ordinal, copy->source, copy->bytes, 1, &work.uses);
    /* To or from the host, it crosses the link wherever the other end lies. */
    if (written && (!copy->source || work.uses.count > written))
        tell_policy(device->heap, (struct umt_policy_launch){.is_copy = true});
}

static void note_outcome(bool has_moved)
{
    work.failures_in_a_row = has_moved ? 0 : UMT_MIN(work.failures_in_a_row + 1, MAX_FAILURES);
    work.waits_to_skip = ((uint64_t)1 << 2 * work.failures_in_a_row) / 4;
    work.recent_failures =
        has_moved ? work.recent_failures * 0.99 : fmin(work.recent_failures + 1, 5);
    work.busy_until = 0;
}

/* For a quiet point; 0 if none is to be tried now. */
static double patience_seconds(const struct session *session)
{
    if (work.waits_to_skip || session->captures.count) {
        work.waits_to_skip -= work.waits_to_skip > 0;
        return 0;
    }
    double queued_seconds = fmax(work.busy_until - umt_monotonic_seconds(), 0);
    double most_seconds = MOST_SECONDS_PER_GIB * (double)session->host.used_bytes / UMT_GIB;
    return PATIENCE_SECONDS / exp2(work.recent_failures) +
           fmin(2 * queued_seconds, fmin(most_seconds, MOST_PATIENCE_SECONDS));
}

bool work_close_gate(void)
{
    struct session *session = session_enter();
    if (!session)
        return false;
    double patience = patience_seconds(session);
    CUdevice ordinal = session->context->device;
    session_leave(session, CUDA_SUCCESS);
    if (!patience)
        return false;
    if (!quiet_point_begin(ordinal, patience)) {
        session_enter_anywhere();
        note_outcome(false);
        session_leave(session, CUDA_SUCCESS);
        return false;
    }
    note_outcome(true);
    quiet_point_end_closed(session);
    return true;
}

/* Leaves the mutex and the gate meanwhile. Returns the measurement to take of the launch. */
static uint64_t move_data(struct session *session, struct device *device)
{
    struct umt_heap *heap = device->heap;
    uint64_t measurement = measurement_asked(heap), step = work.step_count;
    double patience = patience_seconds(session);
    if (!patience)
        return measurement;
    session_leave(session, CUDA_SUCCESS);
    gate_step_out();
    bool is_quiet = quiet_point_begin(device->ordinal, patience);
    if (is_quiet) {
        collect_times();
        retired_release_done(session, device, 0);
        give_time(heap, measurement, 0);
        umt_heap_step(heap, (struct umt_policy_event){.type = UMT_ON_QUIET});
        measurement = measurement_asked(heap);
        note_outcome(umt_mapped_move(heap, gate_submissions()));
        /* The policy has another thread's launch in mind. */
        if (step != work.step_count) {
            give_time(heap, measurement, 0);
            measurement = 0;
        }
        quiet_point_end(session);
    }
    gate_enter();
    session_enter_anywhere();
    if (!is_quiet)
        note_outcome(false);
    return measurement;
}

struct prepared_launch {
    const struct umt_launch_call *call;
    struct umt_context *context;
    struct timed_launch timed;
    umt_actions hints;
    char *warning;
};

/* The tracker calls this in the driver's place, without the mutex. */
static CUresult launch_prepared(const struct umt_launch_call *given)
{
    struct prepared_launch *prepared = given->driver_function;
    struct timed_launch *timed = &prepared->timed;
    struct umt_launch_call call = *given;
    call.driver_function = prepared->call->driver_function;
    if (prepared->hints.count)
        prepared->warning = timed->heap->options.ops->give_hints(timed->heap, &prepared->hints,
                                                                 call.config.hStream);
    prepared->hints.count = 0; /* the launch may be tried again without probes */
    if (timed->measurement)
        timed->watch = umt_stopwatch_start(prepared->context, call.config.hStream);
    CUresult result = prepared->call->launch(&call);
    umt_stopwatch_stop(&timed->watch, call.config.hStream);
    if (result != CUDA_SUCCESS)
        umt_stopwatch_release(&timed->watch);
    return result;
}

static CUresult track(struct session *session, const struct umt_launch_call *call)
{
    if (!session->context) /* it ended while this thread waited */
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return call->handle ? umt_launches_run(&session->tracker, session->context, call)
                        : umt_graphs_run(&session->tracker, session->context, call);
}

static CUresult launch_under_policy(struct session *session, struct device *device,
                                    const struct umt_launch_call *call)
{
    struct umt_heap *heap = device->heap;
    collect_times();
    if (work.step_count % STEPS_PER_SHORTAGE_CHECK == 0)
        umt_heap_check_shortage(heap);
    describe_launch(session, heap, call);
    uint64_t measurement =
        find_action(heap, UMT_DO_WAIT) ? move_data(session, device) : measurement_asked(heap);
    work.busy_until =
        fmax(work.busy_until, umt_monotonic_seconds()) + umt_policy_launch_seconds(heap->policy);
    struct prepared_launch prepared = {call, session->context,
                                       .timed = {.heap = heap, .measurement = measurement}};
    if (heap->options.ops->take_hints)
        prepared.hints = heap->options.ops->take_hints(heap);
    struct umt_launch_call wrapped = *call;
    wrapped.launch = launch_prepared;
    wrapped.driver_function = &prepared;
    CUresult result = track(session, &wrapped);
    if (prepared.warning)
        umt_tracker_warn(&session->tracker, "%s", prepared.warning);
    free(prepared.warning);
    umt_vec_free(&prepared.hints);
    if (prepared.timed.watch.context)
        umt_vec_push(&work.timed, prepared.timed);
    else if (measurement)
        give_time(heap, measurement, 0);
    return result;
}

static CUresult launch_in_session(struct session *session, const struct umt_launch_call *call)
{
    cpu_touches_record();
    struct device *device =
        session->context ? session_find_device(session, session->context->device) : NULL;
    /* A launch that is being captured does not run now. */
    bool has_policy =
        device && umt_policy_wants_launches(device->heap->policy) &&
        (!session->captures.count || umt_stream_is_live(&session->cu, call->config.hStream));
    return has_policy ? launch_under_policy(session, device, call) : track(session, call);
}

/* Each context has a legacy stream, and no other thread can launch on a per-thread one. */
static uint64_t stream_key(const struct session *session, CUstream stream)
{
    return stream == CU_STREAM_LEGACY       ? (uintptr_t)session->context->handle
           : stream == CU_STREAM_PER_THREAD ? 0
                                            : (uintptr_t)stream;
}

/* It waits outside the gate, since the thread ahead of it may be about to move data. */
static void take_claim(struct session *session, struct umt_claim *claim)
{
    if (!umt_claim_must_wait(&session->tracker, claim)) {
        umt_claim_take(&session->tracker, claim);
        return;
    }
    gate_step_out();
    umt_claim_take(&session->tracker, claim);
    session_leave(session, CUDA_SUCCESS);
    gate_enter();
    session_enter_anywhere();
}

/* Only those launches wait for each other that CUDA runs in turn anyway. */
static CUresult launch_in_turn(struct session *session, const struct umt_launch_call *call)
{
    struct umt_claim stream = {.key = stream_key(session, call->config.hStream)};
    struct umt_claim graph = {.key = (uintptr_t)call->graph};
    take_claim(session, &stream);
    take_claim(session, &graph);
    CUresult result = launch_in_session(session, call);
    umt_claim_release(&session->tracker, &graph);
    umt_claim_release(&session->tracker, &stream);
    return result;
}

CUresult work_launch(const struct umt_launch_call *call)
{
    gate_enter();
    struct session *session = call->handle || call->graph ? session_enter_for_launch() : NULL;
    CUresult result;
    if (!session)
        result = call->launch(call);
    else if (session->tracker.probes)
        result = session_leave(session, launch_in_turn(session, call));
    else
        result = session_leave(session, launch_in_session(session, call));
    gate_leave();
    return result;
}
