/* Hooks on device memory: plain, pitched, stream-ordered, and the program's own mappings. */
#include "preload/hooks.h"
#include "preload/memory.h"
#include "tracker/launches.h"

enum { PITCH_ALIGNMENT = 512 };

HOOK(mem_alloc, "cuMemAlloc", "_v2", 3020, (CUdeviceptr * address, size_t bytes), (address, bytes))
{
    struct session *session = address && bytes ? session_enter() : NULL;
    return session ? session_leave(session, memory_allocate(session, address, bytes))
                   : real(address, bytes);
}

HOOK(mem_alloc_pitch, "cuMemAllocPitch", "_v2", 3020,
     (CUdeviceptr * address, size_t *pitch, size_t width, size_t height, unsigned element),
     (address, pitch, width, height, element))
{
    size_t row = umt_round_up(width, PITCH_ALIGNMENT), bytes;
    bool valid = address && pitch && !__builtin_mul_overflow(row, height, &bytes) && bytes;
    struct session *session = valid ? session_enter() : NULL;
    if (!session)
        return real(address, pitch, width, height, element);
    *pitch = row;
    return session_leave(session, memory_allocate(session, address, bytes));
}

/* False if the driver has to free it. */
static bool release_at(CUdeviceptr address, CUstream stream)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return false;
    struct umt_allocation *allocation = memory_at(session, address);
    bool is_live = !stream || umt_stream_is_live(&session->cu, stream);
    bool released = allocation && is_live && memory_release(session, allocation, stream);
    if (!stream)
        memory_reclaim(session);
    session_leave(session, CUDA_SUCCESS);
    return released;
}

HOOK(mem_free, "cuMemFree", "_v2", 3020, (CUdeviceptr address), (address))
{
    return release_at(address, NULL) ? CUDA_SUCCESS : real(address);
}

STREAM_HOOK(mem_free_async, "cuMemFreeAsync", "", "_ptsz", 11020,
            (CUdeviceptr address, CUstream stream), (address, stream))
{
    return release_at(address, explicit_stream(stream, per_thread)) ? CUDA_SUCCESS
                                                                    : real(address, stream);
}

/* The driver's pools are faster, so they serve until a budget or a rule has a say. A graph's
 * memory is always the driver's, as is that of a host, managed or exportable pool. */
static CUresult allocate_in_stream(struct session *session, CUdeviceptr *address, size_t bytes,
                                   const CUmemoryPool *pool, CUstream stream)
{
    const struct umt_driver *cu = &session->cu;
    const struct card *card = session_card(session, session->context);
    const uint64_t *noted = pool ? umt_map_find(&session->pool_kinds, (uintptr_t)*pool) : NULL;
    enum umt_memory_kind kind = noted ? *noted : UMT_MEMORY_DEVICE;
    if (kind == UMT_MEMORY_DEVICE && !umt_stream_is_live(cu, stream))
        kind = UMT_MEMORY_MAPPED;
    if (kind == UMT_MEMORY_DEVICE &&
        (card->managed || !umt_pinned_is_indifferent(card->pinned, bytes)))
        return memory_allocate(session, address, bytes);
    uint64_t rounded = session->tracker.probes ? umt_round_up(bytes, UMT_PAGE_BYTES) : bytes;
    CUresult result = pool ? cu->cuMemAllocFromPoolAsync(address, rounded, *pool, stream)
                           : cu->cuMemAllocAsync(address, rounded, stream);
    if (result == CUDA_SUCCESS)
        memory_track(session, (struct umt_allocation){.address = *address,
                                                      .bytes = bytes,
                                                      .kind = kind,
                                                      .charged_bytes = rounded});
    return result;
}

STREAM_HOOK(mem_alloc_async, "cuMemAllocAsync", "", "_ptsz", 11020,
            (CUdeviceptr * address, size_t bytes, CUstream stream), (address, bytes, stream))
{
    struct session *session = address && bytes ? session_enter() : NULL;
    if (!session)
        return real(address, bytes, stream);
    return session_leave(session, allocate_in_stream(session, address, bytes, NULL,
                                                     explicit_stream(stream, per_thread)));
}

STREAM_HOOK(mem_alloc_from_pool, "cuMemAllocFromPoolAsync", "", "_ptsz", 11020,
            (CUdeviceptr * address, size_t bytes, CUmemoryPool pool, CUstream stream),
            (address, bytes, pool, stream))
{
    struct session *session = address && bytes ? session_enter() : NULL;
    if (!session)
        return real(address, bytes, pool, stream);
    return session_leave(session, allocate_in_stream(session, address, bytes, &pool,
                                                     explicit_stream(stream, per_thread)));
}

HOOK(mem_map, "cuMemMap", "", 10020,
     (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
      unsigned long long flags),
     (address, bytes, offset, handle, flags))
{
    CUresult result = real(address, bytes, offset, handle, flags);
    struct session *session = result == CUDA_SUCCESS ? session_enter() : NULL;
    if (!session)
        return result;
    CUmemAllocationProp properties = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    session->cu.cuMemGetAllocationPropertiesFromHandle(&properties, handle);
    bool on_device = properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    memory_track(session,
                 (struct umt_allocation){.address = address,
                                         .bytes = bytes,
                                         .kind = on_device ? UMT_MEMORY_MAPPED : UMT_MEMORY_HOST,
                                         .charged_bytes = on_device ? bytes : 0});
    return session_leave(session, result);
}

HOOK(mem_unmap, "cuMemUnmap", "", 10020, (CUdeviceptr address, size_t bytes), (address, bytes))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(address, bytes);
    if (!session)
        return result;
    struct umt_allocation *mapped;
    while (result == CUDA_SUCCESS &&
           (mapped = umt_allocations_find(&session->tracker, address, bytes)))
        memory_release(session, mapped, NULL);
    return session_leave(session, result);
}
