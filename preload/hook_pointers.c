/* Hooks on what a program asks of a pointer, where the driver would describe one chunk, a shared
 * block or managed memory; and on the calls by which other devices come to reach memory. */
#include "preload/holds.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/pools.h"

/* The driver counts its own from 1. */
#define FIRST_BUFFER_ID (UINT64_C(1) << 62)

HOOK(mem_get_address_range, "cuMemGetAddressRange", "_v2", 3020,
     (CUdeviceptr * start, size_t *bytes, CUdeviceptr address), (start, bytes, address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(start, bytes, address);
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (!allocation || allocation->source == SOURCE_DRIVER)
        return session_leave(session, real(start, bytes, address));
    if (start)
        *start = allocation->address;
    if (bytes)
        *bytes = allocation->bytes;
    return session_leave(session, CUDA_SUCCESS);
}

#define ANSWER(type, answer) (*(type *)value = (answer), true)

/* For what umtune serves in place of cudaMalloc or a pool. */
static bool describe_served(const struct umt_allocation *allocation, CUpointer_attribute attribute,
                            void *value)
{
    const struct pool *pool = allocation->pool;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return ANSWER(CUcontext, pool ? NULL : allocation->owner);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return ANSWER(CUdeviceptr, allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return ANSWER(size_t, allocation->bytes);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return ANSWER(unsigned, allocation->is_synchronous);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return ANSWER(bool, !pool && memory_mapped_buffer(allocation));
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return ANSWER(unsigned, CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return ANSWER(CUmemoryPool, pool ? pool->handle : NULL);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return ANSWER(bool, false);
    default:
        return false;
    }
}

/* To the driver, chunks in host memory are the host's; a library that hears so refuses the pointer.
 */
static bool describe(const struct session *session, const struct umt_allocation *allocation,
                     CUpointer_attribute attribute, void *value, CUdeviceptr address)
{
    int has_rdma = 0;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return ANSWER(unsigned, CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return ANSWER(int, allocation->device);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return ANSWER(CUdeviceptr, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return ANSWER(void *, NULL);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return ANSWER(unsigned long long, FIRST_BUFFER_ID + allocation->id);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        session->cu.cuDeviceGetAttribute(
            &has_rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED,
            allocation->device);
        return ANSWER(bool, has_rdma &&memory_mapped_buffer(allocation));
    default:
        return allocation->source != SOURCE_OWN_VIEW &&
               describe_served(allocation, attribute, value);
    }
}

/* False if the driver's answer stands. */
static bool answer(struct session *session, CUpointer_attribute attribute, void *value,
                   CUdeviceptr address)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (!allocation || !value)
        return false;
    if (allocation->source == SOURCE_EMULATION)
        return (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE &&
                ANSWER(unsigned, CU_MEMORYTYPE_DEVICE)) ||
               (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED && ANSWER(bool, true));
    if (allocation->source == SOURCE_IMPORT)
        return describe(session, allocation, attribute, value, address);
    const struct umt_buffer *buffer =
        allocation->source == SOURCE_DRIVER ? NULL : allocation->backing;
    return buffer && buffer->kind != UMT_BUFFER_PLAIN &&
           describe(session, allocation, attribute, value, address);
}

HOOK(pointer_attribute, "cuPointerGetAttribute", "", 4000,
     (void *value, CUpointer_attribute attribute, CUdeviceptr address), (value, attribute, address))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(value, attribute, address);
    if (!session)
        return result;
    if (answer(session, attribute, value, address))
        result = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER ? CUDA_ERROR_INVALID_VALUE
                                                                : CUDA_SUCCESS;
    return session_leave(session, result);
}

HOOK(pointer_attributes, "cuPointerGetAttributes", "", 7000,
     (unsigned count, CUpointer_attribute *attributes, void **values, CUdeviceptr address),
     (count, attributes, values, address))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(count, attributes, values, address);
    if (!session)
        return result;
    for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++)
        answer(session, attributes[i], values[i], address);
    return session_leave(session, result);
}

/* ---- A network card's or a disk's accesses pass no hook, so what they may reach is held ---- */

static void hold(uint64_t address, uint64_t bytes)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    holds_add(session, address, bytes, NULL);
    session_leave(session, CUDA_SUCCESS);
}

/* The driver exports only device memory so. */
static void hold_on_device(uint64_t address, uint64_t bytes)
{
    holds_fetch(address, bytes);
    hold(address, bytes);
}

HOOK(set_attribute, "cuPointerSetAttribute", "", 6000,
     (const void *value, CUpointer_attribute attribute, CUdeviceptr address),
     (value, attribute, address))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(value, attribute, address);
    struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS || !value ||
        !memory_mapped_buffer(allocation))
        return session_leave(session, real(value, attribute, address));
    allocation->is_synchronous = *(const unsigned *)value;
    session->has_synchronous_buffers |= allocation->is_synchronous;
    uint64_t start = allocation->address, bytes = allocation->bytes;
    bool holds = allocation->is_synchronous;
    bool moves = umt_backend_traits(session->settings.backend)->moves_data;
    session_leave(session, CUDA_SUCCESS);
    if (holds) /* This is its last chance to move. */
        (moves ? hold_on_device : hold)(start, bytes);
    return CUDA_SUCCESS;
}

HOOK(export_range, "cuMemGetHandleForAddressRange", "", 11070,
     (void *handle, CUdeviceptr address, size_t bytes, CUmemRangeHandleType type,
      unsigned long long flags),
     (handle, address, bytes, type, flags))
{
    hold_on_device(address, bytes);
    return real(handle, address, bytes, type, flags);
}

#define VERBS_LIBRARY "libibverbs.so.1"

FOREIGN_HOOK(void *, register_memory, VERBS_LIBRARY, "ibv_reg_mr",
             (void *domain, void *start, size_t bytes, int access))
{
    __typeof__(register_memory) *real = hook_real(&register_memory_row);
    hold_on_device((uintptr_t)start, bytes);
    return real ? real(domain, start, bytes, access) : NULL;
}

FOREIGN_HOOK(void *, register_memory_at, VERBS_LIBRARY, "ibv_reg_mr_iova2",
             (void *domain, void *start, size_t bytes, uint64_t seen_at, unsigned access))
{
    __typeof__(register_memory_at) *real = hook_real(&register_memory_at_row);
    hold_on_device((uintptr_t)start, bytes);
    return real ? real(domain, start, bytes, seen_at, access) : NULL;
}
