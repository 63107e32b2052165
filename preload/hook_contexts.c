/* Hooks on the beginning and end of a context, which takes its memory, modules and events with it.
 */
#include "preload/arrays.h"
#include "preload/blocks.h"
#include "preload/emulation.h"
#include "preload/executables.h"
#include "preload/faults.h"
#include "preload/gate.h"
#include "preload/graph_memory.h"
#include "preload/hooks.h"
#include "preload/ipc_import.h"
#include "preload/quiet_point.h"
#include "preload/retired.h"
#include "preload/work.h"

enum { MAX_DEVICES = 64 };

/* Of each primary context, as far as hooks have seen. */
static _Atomic int references[MAX_DEVICES];

/* What umtune itself keeps in a context. It is made again if the context turns out to live on. */
static void drop_own_state(struct session *session, CUcontext handle)
{
    umt_vec_each (each, &session->devices) {
        struct device *device = *each;
        if (device->heap->mover && umt_mover_context(device->heap->mover) == handle) {
            umt_mover_destroy(device->heap->mover);
            device->heap->mover = NULL;
        }
        if (device->ballast_context == handle) {
            umt_ballast_release(device->ballast);
            device->ballast = NULL;
            device->ballast_context = NULL;
        }
    }
    retired_release_all(session, handle);
    struct umt_context *context = NULL;
    umt_vec_each (known, &session->tracker.contexts)
        context = (*known)->handle == handle ? *known : context;
    if (context) {
        work_forget_context(context);
        executables_forget_context(context->handle);
        umt_tracker_drop_context(&session->tracker, context);
    }
    faults_flush();
}

/* The driver frees what it gave itself. */
static void drop_memory(struct session *session, CUcontext handle)
{
    uint64_t cursor = 0;
    for (struct umt_allocation *live; (live = umt_range_next(&session->tracker.live, &cursor));) {
        struct device *device = session_find_device(session, live->device);
        if (live->owner != handle)
            continue;
        if (emulation_of(live)) {
            emulation_release(session, live);
            continue;
        }
        if (live->pool)
            umt_tracker_warn(
                &session->tracker,
                "%s is stream-ordered, but as managed memory it ends with its context; "
                "if the program uses it afterwards, give --backend pinned",
                live->object->stated.name);
        struct umt_buffer *buffer = memory_untrack(session, live);
        if (buffer)
            umt_heap_release(device->heap, buffer);
    }
    ipc_import_close_all(session, handle);
    arrays_forget_context(handle);
    graph_memory_forget_context(session, handle);
    for (size_t i = session->captures.count; i--;)
        if (session->captures.items[i].context == handle)
            umt_vec_remove(&session->captures, i);
    blocks_set_capturing(session->captures.count);
}

/* Waits for the context's work with no mutex held, as its end would, and then lets go of it. */
static void before_end(CUcontext handle, bool is_certain)
{
    struct session *session = handle ? session_enter_if_started() : NULL;
    if (!session)
        return;
    const struct umt_driver *cu = &session->cu;
    CUcontext popped;
    session_leave(session, CUDA_SUCCESS);
    if (cu->cuCtxPushCurrent(handle) != CUDA_SUCCESS)
        return;
    cu->cuCtxSynchronize();
    session_enter_anywhere();
    umt_tracker_await_sole_use(&session->tracker);
    if (is_certain)
        drop_memory(session, handle);
    drop_own_state(session, handle);
    session_leave(session, CUDA_SUCCESS);
    cu->cuCtxPopCurrent(&popped);
}

static CUcontext primary_of(CUdevice device)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return NULL;
    CUcontext primary = session_primary(session, device);
    session_leave(session, CUDA_SUCCESS);
    return primary;
}

static CUresult after_creation(CUresult result, const CUcontext *context)
{
    if (result == CUDA_SUCCESS)
        quiet_point_add_context(*context);
    return result;
}

HOOK(create_v2, "cuCtxCreate", "_v2", 3020, (CUcontext * context, unsigned flags, CUdevice device),
     (context, flags, device))
{
    return after_creation(real(context, flags, device), context);
}

HOOK(create_v3, "cuCtxCreate", "_v3", 11040,
     (CUcontext * context, void *affinities, int count, unsigned flags, CUdevice device),
     (context, affinities, count, flags, device))
{
    return after_creation(real(context, affinities, count, flags, device), context);
}

HOOK(create_v4, "cuCtxCreate", "_v4", 12050,
     (CUcontext * context, void *parameters, unsigned flags, CUdevice device),
     (context, parameters, flags, device))
{
    return after_creation(real(context, parameters, flags, device), context);
}

HOOK(destroy, "cuCtxDestroy", "_v2", 4000, (CUcontext handle), (handle))
{
    gate_enter();
    if (quiet_point_remove_context(handle))
        before_end(handle, true);
    CUresult result = real(handle);
    gate_leave();
    return result;
}

static CUresult reset_primary(CUresult (*real)(CUdevice), CUdevice device)
{
    gate_enter();
    before_end(primary_of(device), true);
    CUresult result = real(device);
    gate_leave();
    return result;
}

HOOK(primary_reset, "cuDevicePrimaryCtxReset", "", 7000, (CUdevice device), (device))
{
    return reset_primary(real, device);
}

HOOK(primary_reset_v2, "cuDevicePrimaryCtxReset", "_v2", 11000, (CUdevice device), (device))
{
    return reset_primary(real, device);
}

HOOK(primary_retain, "cuDevicePrimaryCtxRetain", "", 7000, (CUcontext * context, CUdevice device),
     (context, device))
{
    CUresult result = real(context, device);
    if (result == CUDA_SUCCESS)
        references[device % MAX_DEVICES]++;
    return result;
}

/* A reference may have been taken unseen, so the program's memory goes only if the context did. */
static CUresult release_primary(CUresult (*real)(CUdevice), CUdevice device)
{
    if (device < 0 || references[device % MAX_DEVICES]-- > 1)
        return real(device);
    references[device % MAX_DEVICES]++;
    gate_enter();
    CUcontext primary = primary_of(device);
    before_end(primary, false);
    CUresult result = real(device);
    references[device % MAX_DEVICES] -= references[device % MAX_DEVICES] > 0;
    struct session *session = primary && !primary_of(device) ? session_enter_if_started() : NULL;
    if (session) {
        drop_memory(session, primary);
        session_leave(session, CUDA_SUCCESS);
    }
    gate_leave();
    return result;
}

HOOK(primary_release, "cuDevicePrimaryCtxRelease", "", 7000, (CUdevice device), (device))
{
    return release_primary(real, device);
}

HOOK(primary_release_v2, "cuDevicePrimaryCtxRelease", "_v2", 11000, (CUdevice device), (device))
{
    return release_primary(real, device);
}

/* ---- Green contexts: shares of the primary one, which owns their memory ---- */

static struct umt_map converted; /* by CUgreenCtx; guarded by the session's mutex */

HOOK(from_green, "cuCtxFromGreenCtx", "", 12040, (CUcontext * context, CUgreenCtx green),
     (context, green))
{
    CUresult result = real(context, green);
    struct session *session = result == CUDA_SUCCESS ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    CUdevice device;
    CUcontext popped;
    if (session->cu.cuCtxPushCurrent(*context) == CUDA_SUCCESS) {
        if (session->cu.cuCtxGetDevice(&device) == CUDA_SUCCESS)
            umt_map_put_pointer(&session->green_contexts, (uintptr_t)*context,
                                session_primary(session, device));
        session->cu.cuCtxPopCurrent(&popped);
    }
    umt_map_put_pointer(&converted, (uintptr_t)green, *context);
    return session_leave(session, result);
}

HOOK(destroy_green, "cuGreenCtxDestroy", "", 12040, (CUgreenCtx green), (green))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(green);
    CUcontext context = umt_map_pointer(&converted, (uintptr_t)green);
    umt_map_remove(&converted, (uintptr_t)green);
    umt_map_remove(&session->green_contexts, (uintptr_t)context);
    session_leave(session, CUDA_SUCCESS);
    gate_enter();
    before_end(context, false);
    CUresult result = real(green);
    gate_leave();
    return result;
}
