#include "preload/unified.h"

#include "preload/hooks.h"

void unified_release_stand_in(struct session *session, struct umt_allocation *allocation)
{
    session->cu.cuMemFreeHost((void *)(uintptr_t)allocation->address);
    umt_host_pool_refund(&session->host, allocation->bytes);
}

static CUresult take_stand_in(struct session *session, CUdeviceptr *address, size_t bytes)
{
    struct umt_error err;
    if (!umt_host_pool_charge(&session->host, bytes, &err)) {
        umt_tracker_warn(&session->tracker, "cannot stand in for managed memory: %s", err.message);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    void *memory = NULL;
    CUresult result = session->cu.cuMemHostAlloc(
        &memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_SUCCESS)
        *address = (uintptr_t)memory;
    else
        umt_host_pool_refund(&session->host, bytes);
    return result;
}

HOOK(alloc_managed, "cuMemAllocManaged", "", 6000,
     (CUdeviceptr * address, size_t bytes, unsigned flags), (address, bytes, flags))
{
    bool locked = umt_managed_locked();
    if (!address || !bytes)
        return CUDA_ERROR_INVALID_VALUE;
    struct session *session = session_enter();
    if (!session)
        return locked ? CUDA_ERROR_INVALID_CONTEXT : real(address, bytes, flags);
    CUresult result = locked ? take_stand_in(session, address, bytes) : real(address, bytes, flags);
    if (result == CUDA_SUCCESS)
        memory_track(session,
                     (struct umt_allocation){.address = *address,
                                             .bytes = bytes,
                                             .host_bytes = locked ? bytes : 0,
                                             .kind = UMT_MEMORY_MANAGED,
                                             .source = locked ? SOURCE_STAND_IN : SOURCE_DRIVER});
    return session_leave(session, result);
}

/* True if the lock keeps it from the driver. */
static bool absorb_hint(enum umt_hint_kind kind, CUdeviceptr address, size_t bytes, int location)
{
    struct session *session = session_enter_if_started();
    if (session) {
        umt_timeline_add(
            session->tracker.timeline,
            &(struct umt_event){UMT_EVENT_HINT, .hint = {kind, address, bytes, location}});
        session_leave(session, CUDA_SUCCESS);
    }
    return umt_managed_locked();
}

static int processor_of(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : UMT_CPU;
}

HOOK(advise, "cuMemAdvise", "", 8000,
     (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device),
     (address, bytes, advice, device))
{
    return absorb_hint((enum umt_hint_kind)advice, address, bytes, device)
               ? CUDA_SUCCESS
               : real(address, bytes, advice, device);
}

HOOK(advise_v2, "cuMemAdvise", "_v2", 12020,
     (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location),
     (address, bytes, advice, location))
{
    return absorb_hint((enum umt_hint_kind)advice, address, bytes, processor_of(location))
               ? CUDA_SUCCESS
               : real(address, bytes, advice, location);
}

STREAM_HOOK(prefetch, "cuMemPrefetchAsync", "", "_ptsz", 8000,
            (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
            (address, bytes, device, stream))
{
    return absorb_hint(UMT_HINT_PREFETCH, address, bytes, device)
               ? CUDA_SUCCESS
               : real(address, bytes, device, stream);
}

STREAM_HOOK(prefetch_v2, "cuMemPrefetchAsync", "_v2", "_ptsz", 12020,
            (CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
             CUstream stream),
            (address, bytes, location, flags, stream))
{
    return absorb_hint(UMT_HINT_PREFETCH, address, bytes, processor_of(location))
               ? CUDA_SUCCESS
               : real(address, bytes, location, flags, stream);
}
