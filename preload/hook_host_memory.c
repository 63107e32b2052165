/* Hooks on host memory that the program pins itself. It is tracked, and never moved. */
#include "preload/hooks.h"
#include "preload/memory.h"

static CUresult track(CUresult result, void *const *start, size_t bytes)
{
    struct session *session = result == CUDA_SUCCESS && bytes ? session_enter() : NULL;
    if (!session)
        return result;
    /* A program may register what umtune gave it for managed memory. */
    if (!umt_allocations_find(&session->tracker, (uintptr_t)*start, bytes))
        memory_track_here(session, (struct umt_allocation){.address = (uintptr_t)*start,
                                                           .bytes = bytes,
                                                           .kind = UMT_MEMORY_HOST});
    return session_leave(session, result);
}

static void untrack(const void *start)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    struct umt_allocation *allocation = memory_at(session, (uintptr_t)start);
    if (allocation && allocation->kind == UMT_MEMORY_HOST && allocation->source == SOURCE_DRIVER)
        memory_untrack(session, allocation);
    session_leave(session, CUDA_SUCCESS);
}

HOOK(mem_host_alloc, "cuMemHostAlloc", "", 2020, (void **start, size_t bytes, unsigned flags),
     (start, bytes, flags))
{
    return track(real(start, bytes, flags), start, bytes);
}

HOOK(mem_alloc_host, "cuMemAllocHost", "_v2", 3020, (void **start, size_t bytes), (start, bytes))
{
    return track(real(start, bytes), start, bytes);
}

HOOK(mem_host_register, "cuMemHostRegister", "_v2", 6050,
     (void *start, size_t bytes, unsigned flags), (start, bytes, flags))
{
    return track(real(start, bytes, flags), &start, bytes);
}

HOOK(mem_free_host, "cuMemFreeHost", "", 2000, (void *start), (start))
{
    untrack(start);
    return real(start);
}

HOOK(mem_host_unregister, "cuMemHostUnregister", "", 4000, (void *start), (start))
{
    untrack(start);
    return real(start);
}
