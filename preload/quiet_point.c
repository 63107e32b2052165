#include "preload/quiet_point.h"

#include <sched.h>
#include <unistd.h>

#include "preload/gate.h"
#include "preload/libraries.h"
#include "support/mutex.h"

static const double SPIN_SECONDS = 0.02;
enum { SLEEP_US = 100 };

typedef UMT_VEC(CUcontext) context_list;
typedef UMT_VEC(CUevent) event_list;

static struct umt_mutex mutex = UMT_MUTEX(UMT_RANK_LEAF);
static context_list made_contexts;
static uint64_t began_ns; /* guarded by the gate */

void quiet_point_add_context(CUcontext context)
{
    umt_mutex_lock(&mutex);
    umt_vec_push(&made_contexts, context);
    umt_mutex_unlock(&mutex);
}

bool quiet_point_remove_context(CUcontext context)
{
    umt_mutex_lock(&mutex);
    size_t count = made_contexts.count;
    for (size_t i = count; i--;)
        if (made_contexts.items[i] == context)
            umt_vec_remove(&made_contexts, i);
    bool was_known = made_contexts.count < count;
    umt_mutex_unlock(&mutex);
    return was_known;
}

CUresult quiet_point_mark(const struct umt_driver *cu, CUcontext context, CUevent *event)
{
    CUresult result = cu->cuCtxPushCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = cu->cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = cu->cuCtxRecordEvent(context, *event);
        if (result != CUDA_SUCCESS)
            cu->cuEventDestroy(*event);
    }
    cu->cuCtxPopCurrent(&context);
    return result;
}

bool quiet_point_await(const struct umt_driver *cu, CUevent event, double deadline)
{
    umt_mutex_assert_none_held();
    for (double start = umt_monotonic_seconds(); cu->cuEventQuery(event) == CUDA_ERROR_NOT_READY;) {
        double now = umt_monotonic_seconds();
        if (now > deadline)
            return false;
        if (now - start > SPIN_SECONDS)
            usleep(SLEEP_US);
        else
            sched_yield();
    }
    return true;
}

/* Any context may reach the memory, as a peer. A primary one's event covers its green ones. */
static CUresult mark_all_contexts(const struct session *session, event_list *events)
{
    context_list contexts = {0};
    umt_mutex_lock(&mutex);
    umt_vec_each (context, &made_contexts)
        umt_vec_push(&contexts, *context);
    umt_mutex_unlock(&mutex);
    int count = 0;
    session->cu.cuDeviceGetCount(&count);
    for (CUdevice ordinal = 0; ordinal < count; ordinal++)
        umt_vec_push(&contexts, session_primary(session, ordinal));
    CUresult result = CUDA_SUCCESS;
    umt_vec_each (context, &contexts) {
        CUevent event;
        if (*context && result == CUDA_SUCCESS &&
            (result = quiet_point_mark(&session->cu, *context, &event)) == CUDA_SUCCESS)
            umt_vec_push(events, event);
    }
    umt_vec_free(&contexts);
    return result;
}

static bool can_be_quiet(struct session *session, event_list *events)
{
    libraries_refresh();
    const char *unseen = gate_bypass();
    if (unseen)
        umt_tracker_warn(
            &session->tracker,
            "%s gives the GPU work that umtune cannot hold, so data stay where they are", unseen);
    if (unseen || session->captures.count)
        return false;
    CUresult result = mark_all_contexts(session, events);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        umt_tracker_warn(&session->tracker,
                         "moving needs driver release 555 or later, so data stay where they are");
    return result == CUDA_SUCCESS;
}

static bool await_quiet(double deadline)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return false;
    const struct umt_driver *cu = &session->cu;
    event_list events = {0};
    bool is_quiet = can_be_quiet(session, &events);
    session_leave(session, CUDA_SUCCESS);
    umt_vec_each (event, &events) {
        is_quiet = is_quiet && quiet_point_await(cu, *event, deadline) &&
                   cu->cuEventQuery(*event) == CUDA_SUCCESS;
        cu->cuEventDestroy(*event);
    }
    umt_vec_free(&events);
    return is_quiet;
}

struct session *quiet_point_begin(CUdevice ordinal, double patience_seconds)
{
    double deadline = umt_monotonic_seconds() + patience_seconds;
    if (!gate_close(deadline))
        return NULL;
    struct session *session = await_quiet(deadline) ? session_enter_if_started() : NULL;
    if (session) {
        began_ns = umt_monotonic_ns();
        bool has_context = session->context && session->context->device == ordinal;
        CUcontext context =
            has_context ? session->context->handle : session_primary(session, ordinal);
        if (context && session->cu.cuCtxPushCurrent(context) == CUDA_SUCCESS)
            return session;
        session_leave(session, CUDA_SUCCESS);
    }
    gate_open();
    return NULL;
}

void quiet_point_end_closed(struct session *session)
{
    CUcontext popped;
    session->cu.cuCtxPopCurrent(&popped);
    session->held_ns += umt_monotonic_ns() - began_ns;
    session_leave(session, CUDA_SUCCESS);
}

void quiet_point_end(struct session *session)
{
    quiet_point_end_closed(session);
    gate_open();
}
