/* Hooks on device memory that is plain, pitched or stream-ordered. */
#include "preload/budget.h"
#include "preload/devices.h"
#include "preload/emulation.h"
#include "preload/graph_memory.h"
#include "preload/hooks.h"
#include "preload/libraries.h"
#include "preload/pools.h"
#include "preload/retired.h"
#include "tracker/launches.h"

enum { PITCH_ALIGNMENT = 512 };

/* Peers and network cards reach such a buffer in ways that pass no hook. Leaves the session. */
static CUresult allocate_for_communication(struct session *session, CUdeviceptr *address,
                                           size_t bytes)
{
    CUdevice ordinal = session->context->device;
    uint64_t charge = bytes > UMT_BLOCK_BYTES / 2 ? umt_round_up(bytes, UMT_BLOCK_BYTES) : bytes;
    session_leave(session, CUDA_SUCCESS);
    if (!budget_reserve(ordinal, charge, "a buffer for communication"))
        return CUDA_ERROR_OUT_OF_MEMORY;
    session_enter_anywhere();
    budget_unreserve(session, ordinal, charge);
    CUresult result = session->cu.cuMemAlloc(address, bytes);
    if (result == CUDA_SUCCESS)
        memory_track_here(session, (struct umt_allocation){.address = *address,
                                                           .bytes = bytes,
                                                           .kind = UMT_MEMORY_MAPPED,
                                                           .charged_bytes = charge});
    return session_leave(session, result);
}

/* Leaves the session. */
static CUresult allocate(struct session *session, CUdeviceptr *address, size_t bytes)
{
    if (libraries_caller_communicates())
        return allocate_for_communication(session, address, bytes);
    const struct umt_allocation *allocation =
        memory_allocate(session, &(struct memory_request){UMT_REQUEST_PLAIN,
                                                          session->context->device, bytes, NULL});
    if (allocation)
        *address = allocation->address;
    return session_leave(session, allocation ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

HOOK(mem_alloc, "cuMemAlloc", "_v2", 3020, (CUdeviceptr * address, size_t bytes), (address, bytes))
{
    struct session *session = address && bytes ? session_enter() : NULL;
    return session ? allocate(session, address, bytes) : real(address, bytes);
}

HOOK(mem_alloc_pitch, "cuMemAllocPitch", "_v2", 3020,
     (CUdeviceptr * address, size_t *pitch, size_t width, size_t height, unsigned element),
     (address, pitch, width, height, element))
{
    size_t row = umt_round_up(width, PITCH_ALIGNMENT), bytes = 0;
    bool valid = address && pitch && !__builtin_mul_overflow(row, height, &bytes) && bytes;
    struct session *session = valid ? session_enter() : NULL;
    if (!session)
        return real(address, pitch, width, height, element);
    *pitch = row;
    return allocate(session, address, bytes);
}

/* ---- Freeing ---- */

static CUresult free_emulated(struct session *session, const struct umt_allocation *allocation)
{
    CUdeviceptr address = allocation->address;
    CUresult result = memory_await_context(session, allocation->owner);
    struct umt_allocation *still = memory_at(session, address);
    if (emulation_of(still))
        emulation_release(session, still);
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

/* Stream-ordered memory is freed with no wait: the program has seen to its last use. */
static CUresult free_mapped(struct session *session, struct umt_allocation *allocation)
{
    struct device *device = devices_get(session, allocation->device);
    CUcontext owner = allocation->owner;
    struct umt_buffer *buffer = memory_untrack(session, allocation);
    CUresult result = owner ? memory_await_context(session, owner) : CUDA_SUCCESS;
    if (result == CUDA_ERROR_NOT_READY) {
        retired_add(session, device, buffer, NULL, owner, NULL);
        return CUDA_SUCCESS;
    }
    umt_heap_release(device->heap, buffer);
    retired_release_done(session, device, 0);
    return result;
}

/* For memory that the driver is about to free. */
static void forget(struct session *session, struct umt_allocation *allocation)
{
    struct device *device = session_find_device(session, allocation->device);
    struct umt_buffer *buffer = memory_untrack(session, allocation);
    if (buffer)
        umt_heap_release(device->heap, buffer);
}

static bool can_be_freed(const struct umt_allocation *allocation)
{
    return allocation && !allocation->graph_holders && allocation->source != SOURCE_OWN_VIEW &&
           allocation->source != SOURCE_IMPORT && allocation->kind != UMT_MEMORY_VARIABLE;
}

HOOK(mem_free, "cuMemFree", "_v2", 3020, (CUdeviceptr address), (address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(address);
    if (graph_memory_is_unfreed(session, address)) {
        session_leave(session, CUDA_SUCCESS);
        return graph_memory_freed(address, real(address));
    }
    struct umt_allocation *allocation = memory_at(session, address);
    if (emulation_of(allocation))
        return session_leave(session, free_emulated(session, allocation));
    if (can_be_freed(allocation) && memory_mapped_buffer(allocation))
        return session_leave(session, free_mapped(session, allocation));
    if (allocation && allocation->source == SOURCE_HEAP &&
        session_is_capturing(session, allocation->owner)) {
        struct device *device = devices_get(session, allocation->device);
        CUcontext owner = allocation->owner;
        retired_add(session, device, memory_untrack(session, allocation), NULL, owner, NULL);
        return session_leave(session, CUDA_SUCCESS);
    }
    struct device *device = allocation ? session_find_device(session, allocation->device) : NULL;
    int64_t room_bytes = device ? umt_heap_room(device->heap) : 0;
    if (can_be_freed(allocation))
        forget(session, allocation);
    struct budget_refund refund =
        device ? budget_defer_refund(device, room_bytes) : (struct budget_refund){0};
    session_leave(session, CUDA_SUCCESS);
    return budget_refund(refund, real(address));
}

STREAM_HOOK(mem_free_async, "cuMemFreeAsync", "", "_ptsz", 11020,
            (CUdeviceptr address, CUstream given_stream), (address, given_stream))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(address, given_stream);
    CUstream stream = explicit_stream(given_stream, per_thread);
    if (graph_memory_is_unfreed(session, address) && umt_stream_is_live(&session->cu, stream)) {
        session_leave(session, CUDA_SUCCESS);
        return graph_memory_freed(address, real(address, given_stream));
    }
    struct umt_allocation *allocation = memory_at(session, address);
    bool ends = can_be_freed(allocation) && !emulation_of(allocation) &&
                umt_stream_is_live(&session->cu, stream);
    if (ends && allocation->source == SOURCE_HEAP) {
        struct device *device = devices_get(session, allocation->device);
        const struct umt_tracked_object *object =
            allocation->pool && !allocation->is_held ? allocation->object : NULL;
        CUcontext owner = allocation->owner;
        retired_add(session, device, memory_untrack(session, allocation), object, owner, stream);
        return session_leave(session, CUDA_SUCCESS);
    }
    if (ends)
        forget(session, allocation);
    session_leave(session, CUDA_SUCCESS);
    return real(address, given_stream);
}

/* ---- Stream-ordered allocation ---- */

static CUdevice device_of(const struct session *session, CUstream stream)
{
    const struct umt_driver *cu = &session->cu;
    CUdevice ordinal = session->context->device;
    CUcontext context;
    if (cu->cuStreamGetCtx(stream, &context) == CUDA_SUCCESS &&
        context != session->context->handle && cu->cuCtxPushCurrent(context) == CUDA_SUCCESS) {
        cu->cuCtxGetDevice(&ordinal);
        cu->cuCtxPopCurrent(&context);
    }
    return ordinal;
}

static CUresult serve_for_pool(struct session *session, CUdeviceptr *address, struct pool *pool,
                               const struct memory_request *request)
{
    if (pool->most_bytes && request->bytes > pool->most_bytes - pool->used_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pool->used_bytes += request->bytes; /* already, as other threads may get in meanwhile */
    struct umt_allocation *allocation = memory_allocate(session, request);
    if (!allocation) {
        pool->used_bytes -= request->bytes;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    allocation->pool = pool;
    pool->peak_bytes = UMT_MAX(pool->peak_bytes, pool->used_bytes);
    *address = allocation->address;
    return CUDA_SUCCESS;
}

/* A graph's memory is always the driver's, as is that of a host, managed or exportable pool.
 * `handle` is NULL for the current pool of the stream's device. Leaves the session. */
static CUresult allocate_in_stream(struct session *session, CUdeviceptr *address, size_t bytes,
                                   CUmemoryPool handle, CUstream stream)
{
    const struct umt_driver *cu = &session->cu;
    CUdevice ordinal = device_of(session, stream);
    CUmemoryPool current = handle;
    if (!handle)
        cu->cuDeviceGetMemPool(&current, ordinal);
    struct pool *pool = pools_find(current);
    ordinal = pool->device < 0 ? ordinal : pool->device;
    bool is_live = umt_stream_is_live(cu, stream);
    enum umt_memory_kind kind =
        pool->kind == UMT_MEMORY_DEVICE && !is_live ? UMT_MEMORY_MAPPED : pool->kind;
    const struct umt_heap *heap = devices_get(session, ordinal)->heap;
    if (kind == UMT_MEMORY_DEVICE &&
        !heap->options.ops->leaves_to_driver(heap, UMT_REQUEST_STREAM_ORDERED, bytes)) {
        struct memory_request request = {UMT_REQUEST_STREAM_ORDERED, ordinal, bytes, stream};
        return session_leave(session, serve_for_pool(session, address, pool, &request));
    }
    uint64_t rounded = session->tracker.probes ? umt_round_up(bytes, UMT_PAGE_BYTES) : bytes;
    if (kind == UMT_MEMORY_MAPPED && is_live) {
        session_leave(session, CUDA_SUCCESS);
        if (!budget_reserve(ordinal, rounded, "an exportable pool's allocation"))
            return CUDA_ERROR_OUT_OF_MEMORY;
        session_enter_anywhere();
        budget_unreserve(session, ordinal, rounded);
    }
    CUresult result = handle ? cu->cuMemAllocFromPoolAsync(address, rounded, handle, stream)
                             : cu->cuMemAllocAsync(address, rounded, stream);
    bool on_device = kind == UMT_MEMORY_DEVICE || kind == UMT_MEMORY_MAPPED;
    if (result == CUDA_SUCCESS && on_device && !is_live)
        graph_memory_name(session, *address);
    else if (result == CUDA_SUCCESS)
        memory_track(session, (struct umt_allocation){.address = *address,
                                                      .bytes = bytes,
                                                      .kind = kind,
                                                      .device = ordinal,
                                                      .charged_bytes = on_device ? rounded : 0});
    return session_leave(session, result);
}

STREAM_HOOK(mem_alloc_async, "cuMemAllocAsync", "", "_ptsz", 11020,
            (CUdeviceptr * address, size_t bytes, CUstream stream), (address, bytes, stream))
{
    struct session *session = address && bytes ? session_enter() : NULL;
    return session ? allocate_in_stream(session, address, bytes, NULL,
                                        explicit_stream(stream, per_thread))
                   : real(address, bytes, stream);
}

STREAM_HOOK(mem_alloc_from_pool, "cuMemAllocFromPoolAsync", "", "_ptsz", 11020,
            (CUdeviceptr * address, size_t bytes, CUmemoryPool pool, CUstream stream),
            (address, bytes, pool, stream))
{
    struct session *session = address && bytes && pool ? session_enter() : NULL;
    return session ? allocate_in_stream(session, address, bytes, pool,
                                        explicit_stream(stream, per_thread))
                   : real(address, bytes, pool, stream);
}
