#include "preload/emulation.h"

#include "preload/cpu_touches.h"

static struct umt_map by_address; /* of struct emulated */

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
    struct umt_touches *touches = cpu_touches_open(&session->tracker, &why);
    void *memory = touches ? umt_touches_map(touches, bytes) : NULL;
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

CUresult emulation_allocate(struct session *session, CUdeviceptr *address, size_t bytes)
{
    struct umt_error err;
    if (!umt_host_pool_charge(&session->cu, &session->host, bytes, &err)) {
        umt_tracker_warn(&session->tracker, "cannot emulate managed memory: %s", err.message);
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
    struct emulated *emulated = umt_calloc(1, sizeof *emulated);
    emulated->is_watched = watched;
    *address = (uintptr_t)memory;
    umt_map_put_pointer(&by_address, *address, emulated);
    memory_track_here(session, (struct umt_allocation){.address = *address,
                                                       .bytes = bytes,
                                                       .host_bytes = bytes,
                                                       .kind = UMT_MEMORY_MANAGED,
                                                       .source = SOURCE_EMULATION});
    return CUDA_SUCCESS;
}

struct emulated *emulation_of(const struct umt_allocation *allocation)
{
    return allocation && allocation->source == SOURCE_EMULATION
               ? umt_map_pointer(&by_address, allocation->address)
               : NULL;
}

void emulation_release(struct session *session, struct umt_allocation *allocation)
{
    struct emulated *emulated = emulation_of(allocation);
    void *memory = (void *)(uintptr_t)allocation->address;
    cpu_touches_record();
    if (emulated->is_watched) {
        session->cu.cuMemHostUnregister(memory);
        umt_touches_unmap(cpu_touches_open(&session->tracker, NULL), memory);
    } else {
        session->cu.cuMemFreeHost(memory);
    }
    umt_host_pool_refund(&session->host, allocation->bytes);
    umt_map_remove(&by_address, allocation->address);
    umt_own_advice_free(&emulated->advice);
    free(emulated);
    memory_untrack(session, allocation);
}
