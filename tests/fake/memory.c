/* Plain, pinned and mapped memory. */
#include <inttypes.h>
#include <sys/mman.h>

#include "tests/fake/fake.h"

struct physical {
    CUmemAllocationProp properties;
    uint64_t bytes;
};

static UMT_VEC(struct fake_range) ranges;
static UMT_VEC(struct physical) physicals; /* a handle is an index, from 1 */
static uint64_t used_bytes[8];

static CUresult charge(CUdevice device, uint64_t bytes)
{
    if (bytes > fake_card_bytes() - used_bytes[device])
        return CUDA_ERROR_OUT_OF_MEMORY;
    used_bytes[device] += bytes;
    fake_log("device %d holds %" PRIu64, device, used_bytes[device]);
    return CUDA_SUCCESS;
}

static uint64_t map_anywhere(uint64_t bytes, int protection)
{
    bytes = umt_round_up(bytes, UMT_PAGE_BYTES);
    char *start = mmap(NULL, bytes + UMT_BLOCK_BYTES, protection,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return 0;
    uint64_t head = umt_round_up((uintptr_t)start, UMT_BLOCK_BYTES) - (uintptr_t)start;
    munmap(start, head);
    munmap(start + head + bytes, UMT_BLOCK_BYTES - head);
    return (uintptr_t)start + head;
}

/* The last range to be freed stays reserved, so that the next allocation of its size gets the same
 * address, as on a card, whatever other threads map meanwhile. */
static struct {
    uint64_t address, bytes;
} last_freed;

static void set_aside(uint64_t address, uint64_t bytes)
{
    if (last_freed.bytes)
        munmap((void *)last_freed.address, last_freed.bytes);
    last_freed.address = address;
    last_freed.bytes = umt_round_up(bytes, UMT_PAGE_BYTES);
    if (mmap((void *)address, last_freed.bytes, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
}

static uint64_t map_plain(uint64_t bytes)
{
    if (last_freed.bytes != umt_round_up(bytes, UMT_PAGE_BYTES) ||
        mprotect((void *)last_freed.address, last_freed.bytes, PROT_READ | PROT_WRITE))
        return map_anywhere(bytes, PROT_READ | PROT_WRITE);
    last_freed.bytes = 0;
    return last_freed.address;
}

CUresult fake_allocate(CUdeviceptr *address, size_t bytes, enum fake_kind kind)
{
    FAKE_LOCKED;
    CUresult result = !fake_context() ? CUDA_ERROR_INVALID_CONTEXT
                      : !bytes        ? CUDA_ERROR_INVALID_VALUE
                                      : fake_forbid_in_capture("an allocation", false);
    if (!result && kind == FAKE_DEVICE)
        result = charge(fake_context()->device, bytes);
    if (result)
        return result;
    *address = map_plain(bytes);
    umt_vec_push(&ranges, (struct fake_range){*address, bytes, kind, fake_context(), 0, true});
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

struct fake_range *fake_range_at(uint64_t address)
{
    umt_vec_each (range, &ranges)
        if (address - range->address < range->bytes)
            return range;
    return NULL;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at(dptr);
    if (!range || range->address != dptr || !range->owner)
        return CUDA_ERROR_INVALID_VALUE;
    if (range->kind == FAKE_DEVICE)
        used_bytes[range->owner->device] -= range->bytes;
    set_aside(dptr, range->bytes);
    umt_vec_remove(&ranges, (size_t)(range - ranges.items));
    return CUDA_SUCCESS;
}

void fake_free_context_memory(CUcontext context)
{
    for (size_t i = ranges.count; i--;)
        if (ranges.items[i].owner == context && cuMemFree(ranges.items[i].address))
            abort();
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    fake_log("cuMemAlloc %zu", bytesize);
    return fake_allocate(dptr, bytesize, FAKE_DEVICE);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    (void)hStream;
    return cuMemAlloc(dptr, bytesize);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    (void)hStream;
    return cuMemFree(dptr);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    return fake_allocate((CUdeviceptr *)pp, bytesize, FAKE_HOST);
}

CUresult cuMemFreeHost(void *p)
{
    return cuMemFree((uintptr_t)p);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    FAKE_LOCKED;
    (void)Flags;
    if (fake_range_at((uintptr_t)p))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    umt_vec_push(&ranges, (struct fake_range){(uintptr_t)p, bytesize, FAKE_HOST, NULL, 0, true});
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at((uintptr_t)p);
    if (!range)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    umt_vec_remove(&ranges, (size_t)(range - ranges.items));
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    *pdptr = (uintptr_t)p;
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    FAKE_LOCKED;
    if (!fake_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    *total = fake_card_bytes();
    *free = *total / (fake_quirk("busy-neighbour") ? 2 : 1) - used_bytes[fake_context()->device];
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    if (size % UMT_BLOCK_BYTES || alignment > UMT_BLOCK_BYTES || addr || flags)
        return CUDA_ERROR_INVALID_VALUE;
    *ptr = map_anywhere(size, PROT_NONE);
    return *ptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    return munmap((void *)ptr, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    FAKE_LOCKED;
    bool on_device = prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    fake_log("cuMemCreate %zu %s %d%s", size, on_device ? "device" : "host", prop->location.id,
             prop->type == CU_MEM_ALLOCATION_TYPE_PINNED ? "" : " MANAGED");
    if (!size || size % UMT_BLOCK_BYTES || flags || prop->location.id < 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (on_device && charge(prop->location.id, size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    umt_vec_push(&physicals, (struct physical){*prop, size});
    *handle = physicals.count;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    FAKE_LOCKED;
    struct physical *physical = &physicals.items[handle - 1];
    if (!physical->bytes)
        abort();
    if (physical->properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        used_bytes[physical->properties.location.id] -= physical->bytes;
    physical->bytes = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    FAKE_LOCKED;
    *prop = physicals.items[handle - 1].properties;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    FAKE_LOCKED;
    const struct physical *physical = &physicals.items[handle - 1];
    if (ptr % UMT_BLOCK_BYTES || size != physical->bytes || offset || flags || fake_range_at(ptr))
        return CUDA_ERROR_INVALID_VALUE;
    bool on_device = physical->properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    umt_vec_push(&ranges, (struct fake_range){ptr, size, on_device ? FAKE_DEVICE : FAKE_HOST, NULL,
                                              handle, false});
    return mprotect((void *)ptr, size, PROT_READ | PROT_WRITE) ? CUDA_ERROR_INVALID_VALUE
                                                               : CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    FAKE_LOCKED;
    for (uint64_t at = ptr; at < ptr + size;) {
        struct fake_range *range = fake_range_at(at);
        if (!range || !range->handle || count != 1)
            return CUDA_ERROR_INVALID_VALUE;
        range->accessible = desc->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        at += range->bytes;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    FAKE_LOCKED;
    struct fake_range *range = fake_range_at(ptr);
    if (!range || !range->handle || range->address != ptr || range->bytes != size)
        return CUDA_ERROR_INVALID_VALUE;
    umt_vec_remove(&ranges, (size_t)(range - ranges.items));
    return mprotect((void *)ptr, size, PROT_NONE) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(dptr);
    *pHandle = (CUipcMemHandle){0};
    bool is_plain = range && range->owner && range->kind == FAKE_DEVICE && range->address == dptr;
    return is_plain ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
