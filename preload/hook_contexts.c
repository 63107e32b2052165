/* Hooks on the end of a context, which takes its memory, modules and events with it. */
#include "preload/faults.h"
#include "preload/hooks.h"
#include "preload/memory.h"

static void drop_context(struct session *session, CUcontext handle)
{
    struct umt_tracker *tracker = &session->tracker;
    struct umt_context *context = NULL;
    umt_vec_each (known, &tracker->contexts)
        context = (*known)->handle == handle ? *known : context;
    if (!context)
        return;
    CUcontext popped;
    session->cu.cuCtxPushCurrent(handle);
    uint64_t cursor = 0;
    for (struct umt_allocation *live; (live = umt_range_next(&tracker->live, &cursor));)
        if (live->context == context)
            memory_release(session, live, NULL);
    /* A capture cannot outlive its context, and nothing of this one may stay retired. */
    session->captures = 0;
    memory_reclaim(session);
    struct card *card = umt_map_pointer(&session->cards, (uint64_t)context->device);
    if (card && card->ballast_context == context) {
        umt_ballast_release(card->ballast);
        card->ballast = NULL;
        card->ballast_context = NULL;
    }
    umt_tracker_drop_context(tracker, context);
    faults_flush();
    session->cu.cuCtxPopCurrent(&popped);
}

HOOK(context_destroy, "cuCtxDestroy", "_v2", 4000, (CUcontext handle), (handle))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(handle);
    drop_context(session, handle);
    return session_leave(session, real(handle));
}

/* NULL if it is not active. The caller releases it. */
static CUcontext retain_primary(const struct umt_driver *cu, CUdevice device)
{
    unsigned flags;
    int active = 0;
    CUcontext primary = NULL;
    if (cu->cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active)
        cu->cuDevicePrimaryCtxRetain(&primary, device);
    return primary;
}

static CUresult reset_primary(CUresult (*real)(CUdevice), CUdevice device)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(device);
    CUcontext primary = retain_primary(&session->cu, device);
    if (primary) {
        drop_context(session, primary);
        session->cu.cuDevicePrimaryCtxRelease(device);
    }
    return session_leave(session, real(device));
}

HOOK(primary_reset, "cuDevicePrimaryCtxReset", "", 7000, (CUdevice device), (device))
{
    return reset_primary(real, device);
}

HOOK(primary_reset_v2, "cuDevicePrimaryCtxReset", "_v2", 11000, (CUdevice device), (device))
{
    return reset_primary(real, device);
}

/* Nothing tells whether a release is the last, so umtune keeps a reference of its own. */
static CUresult release_primary(CUresult (*real)(CUdevice), CUdevice device)
{
    static struct umt_map kept;
    struct session *session = session_enter_if_started();
    if (!session)
        return real(device);
    if (!umt_map_pointer(&kept, (uint64_t)device))
        umt_map_put_pointer(&kept, (uint64_t)device, retain_primary(&session->cu, device));
    return session_leave(session, real(device));
}

HOOK(primary_release, "cuDevicePrimaryCtxRelease", "", 7000, (CUdevice device), (device))
{
    return release_primary(real, device);
}

HOOK(primary_release_v2, "cuDevicePrimaryCtxRelease", "_v2", 11000, (CUdevice device), (device))
{
    return release_primary(real, device);
}
