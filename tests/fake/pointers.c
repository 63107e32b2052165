/* Questions about an address. */
#include "tests/fake/memory.h"

static size_t bytes_of(CUpointer_attribute attribute)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return sizeof(uint32_t);
    default:
        return sizeof(uint64_t);
    }
}

static bool look_up(CUpointer_attribute attribute, uint64_t address, uint64_t *value)
{
    const struct fake_range *range = fake_range_at(address);
    if (!range)
        return false;
    const struct umt_range_node *whole =
        range->handle ? fake_reservation_at(address) : &range->node;
    bool is_plain = range->owner && range->kind == FAKE_DEVICE;
    switch (attribute) {
#define ANSWER(name, answer)          \
    case CU_POINTER_ATTRIBUTE_##name: \
        *value = (uint64_t)(answer);  \
        return true
        ANSWER(CONTEXT, range->owner);
        ANSWER(MEMORY_TYPE, range->kind == FAKE_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        ANSWER(DEVICE_POINTER, address);
        ANSWER(SYNC_MEMOPS, range->syncs_memops);
        ANSWER(BUFFER_ID, range->id);
        ANSWER(IS_MANAGED, range->kind == FAKE_MANAGED);
        ANSWER(DEVICE_ORDINAL, range->device);
        ANSWER(IS_LEGACY_CUDA_IPC_CAPABLE, is_plain);
        ANSWER(RANGE_START_ADDR, whole->address);
        ANSWER(RANGE_SIZE, whole->bytes);
        ANSWER(MAPPED, true);
        ANSWER(ALLOWED_HANDLE_TYPES, range->handle ? range->handle->properties.requestedHandleTypes
                                     : range->pool ? fake_pool_properties(range->pool)->handleTypes
                                                   : 0);
        ANSWER(IS_GPU_DIRECT_RDMA_CAPABLE,
               range->handle ? range->handle->properties.allocFlags.gpuDirectRDMACapable
                             : is_plain);
        ANSWER(ACCESS_FLAGS, range->access[fake_context() ? fake_context()->device : 0]);
        ANSWER(MEMPOOL_HANDLE, range->pool);
        ANSWER(MAPPING_SIZE, range->bytes);
        ANSWER(MAPPING_BASE_ADDR, range->address);
        ANSWER(MEMORY_BLOCK_ID, range->handle ? (uintptr_t)range->handle : range->id);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *value = address;
        return range->handle ? range->access[FAKE_ON_HOST] : range->kind != FAKE_DEVICE;
    default:
        return false;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    FAKE_LOCKED;
    uint64_t value;
    if (!look_up(attribute, ptr, &value))
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(data, &value, bytes_of(attribute));
    return CUDA_SUCCESS;
}

/* Unlike the call above, it answers for any address, with null values. */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    FAKE_LOCKED;
    for (unsigned i = 0; i < numAttributes; i++) {
        uint64_t value;
        if (!look_up(attributes[i], ptr, &value))
            value = attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
                        ? (uint64_t)CU_DEVICE_INVALID
                        : 0;
        memcpy(data[i], &value, bytes_of(attributes[i]));
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at(ptr);
    if (!range || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CUDA_ERROR_INVALID_VALUE;
    if (range->handle)
        return CUDA_ERROR_NOT_SUPPORTED;
    range->syncs_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(dptr);
    if (!range)
        return CUDA_ERROR_NOT_FOUND;
    if (pbase)
        *pbase = range->address;
    if (psize)
        *psize = range->bytes;
    return CUDA_SUCCESS;
}
