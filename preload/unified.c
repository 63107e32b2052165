#include "preload/unified.h"

#include "preload/hooks.h"
#include "tracker/touches.h"

static struct umt_touches *_Atomic touches;

void unified_record_cpu_touches(void)
{
    umt_touches_record(touches);
}

void unified_forget_cpu_touches(const struct umt_copy *copy)
{
    umt_touches_forget(touches, copy->destination, copy->bytes);
    if (copy->source)
        umt_touches_forget(touches, copy->source, copy->bytes);
}

static void forget_in_child(void)
{
    touches = NULL;
}

static bool start_watching(struct umt_tracker *tracker, struct umt_error *err)
{
    touches = umt_touches_open(tracker->timeline, err);
    if (!touches)
        return false;
    pthread_atfork(NULL, NULL, forget_in_child);
    if (!umt_touches_tell_reads(touches))
        umt_tracker_warn(tracker, "the CPU's reads of managed memory count as writes; telling them "
                                  "apart needs userfaultfd, of Linux 6.7 or later");
    return true;
}

/* Managed memory has one address for both sides. */
static bool pin_in_place(const struct umt_driver *cu, void *memory, size_t bytes,
                         struct umt_error *err)
{
    const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    if (!umt_driver_check(cu, cu->cuMemHostRegister(memory, bytes, flags), "pin shared pages", err))
        return false;
    CUdeviceptr on_gpu = 0;
    cu->cuMemHostGetDevicePointer(&on_gpu, memory, 0);
    if (on_gpu == (uintptr_t)memory)
        return true;
    cu->cuMemHostUnregister(memory);
    return umt_fail(err, "this GPU maps registered memory at another address");
}

static void *take_watched(struct session *session, size_t bytes)
{
    struct umt_error why = {"no shared memory is left"};
    void *memory = NULL;
    if (touches || start_watching(&session->tracker, &why))
        memory = umt_touches_map(touches, bytes);
    if (memory && pin_in_place(&session->cu, memory, bytes, &why)) {
        umt_touches_forget(touches, (uintptr_t)memory, bytes);
        return memory;
    }
    if (memory)
        umt_touches_unmap(touches, memory);
    umt_tracker_warn(&session->tracker,
                     "the CPU's touches of managed memory are not recorded, so predictions leave "
                     "out the migrations that they cause: %s",
                     why.message);
    return NULL;
}

static CUresult take_stand_in(struct session *session, CUdeviceptr *address, size_t bytes)
{
    struct umt_error err;
    if (!umt_host_pool_charge(&session->host, bytes, &err)) {
        umt_tracker_warn(&session->tracker, "cannot stand in for managed memory: %s", err.message);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    void *watched = session->tracker.probes ? take_watched(session, bytes) : NULL;
    void *memory = watched;
    const unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    CUresult result = memory ? CUDA_SUCCESS : session->cu.cuMemHostAlloc(&memory, bytes, flags);
    if (result != CUDA_SUCCESS) {
        umt_host_pool_refund(&session->host, bytes);
        return result;
    }
    struct stand_in *stand_in = umt_calloc(1, sizeof *stand_in);
    stand_in->is_watched = watched;
    *address = (uintptr_t)memory;
    memory_track(session, (struct umt_allocation){.address = *address,
                                                  .bytes = bytes,
                                                  .host_bytes = bytes,
                                                  .kind = UMT_MEMORY_MANAGED,
                                                  .source = SOURCE_STAND_IN,
                                                  .backing = stand_in});
    return CUDA_SUCCESS;
}

void unified_release_stand_in(struct session *session, struct umt_allocation *allocation)
{
    struct stand_in *stand_in = allocation->backing;
    void *memory = (void *)(uintptr_t)allocation->address;
    unified_record_cpu_touches();
    if (!session->captures)
        session->cu.cuCtxSynchronize();
    if (stand_in->is_watched) {
        session->cu.cuMemHostUnregister(memory);
        umt_touches_unmap(touches, memory);
    } else {
        session->cu.cuMemFreeHost(memory);
    }
    umt_host_pool_refund(&session->host, allocation->bytes);
    umt_own_advice_free(&stand_in->advice);
    free(stand_in);
}

static void say_what_is_left_to_the_driver(struct session *session)
{
    const struct umt_settings *settings = &session->settings;
    if (settings->backend == UMT_BACKEND_PINNED &&
        (settings->budget_bytes || session->plan.rules.count))
        umt_tracker_warn(&session->tracker,
                         "the pinned back end leaves the program's own managed memory to the "
                         "driver, outside the budget and the plan; --backend managed covers it");
    if (session->tracker.probes && !settings->faults)
        umt_tracker_warn(&session->tracker,
                         "the CPU's touches of real managed memory cannot be recorded; for "
                         "predictions that include them, record with UMTUNE_NO_MANAGED=1");
}

HOOK(alloc_managed, "cuMemAllocManaged", "", 6000,
     (CUdeviceptr * address, size_t bytes, unsigned flags), (address, bytes, flags))
{
    bool locked = umt_managed_locked();
    if (!address || !bytes || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    struct session *session = session_enter();
    if (locked)
        return session ? session_leave(session, take_stand_in(session, address, bytes))
                       : CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = real(address, bytes, flags);
    if (!session)
        return result;
    if (result == CUDA_SUCCESS) {
        say_what_is_left_to_the_driver(session);
        memory_track(session, (struct umt_allocation){
                                  .address = *address, .bytes = bytes, .kind = UMT_MEMORY_MANAGED});
    }
    return session_leave(session, result);
}
