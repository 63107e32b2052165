/* Handles, and the addresses that they are mapped at. None of these calls waits for work. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake/memory.h"
#include "tests/fake/queue.h"

static struct umt_range_index reservations;
static struct {
    uint64_t address, bytes;
} last_unmapped;

static CUresult reject(const char *why)
{
    fake_log("rejected: %s", why);
    return CUDA_ERROR_INVALID_VALUE;
}

const struct umt_range_node *fake_reservation_at(uint64_t address)
{
    return umt_range_find(&reservations, address, 1);
}

/* As the driver may, it ignores the address that is asked for. */
CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    FAKE_LOCKED;
    if (!size || (size | addr) % UMT_BLOCK_BYTES || alignment & (alignment - 1) || flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*ptr = fake_reserve(size, UMT_MAX(alignment, UMT_BLOCK_BYTES))))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct umt_range_node *node = umt_calloc(1, sizeof *node);
    umt_range_insert(&reservations, node, *ptr, size, node);
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    FAKE_LOCKED;
    struct umt_range_node *node = umt_range_find(&reservations, ptr, 1);
    if (!node || node->address != ptr || node->bytes != size || fake_range_within(ptr, size))
        return reject("cuMemAddressFree takes one whole reservation, with nothing mapped");
    umt_range_remove(&reservations, node);
    free(node);
    munmap((void *)ptr, size);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    (void)prop, (void)option;
    *granularity = UMT_BLOCK_BYTES;
    return CUDA_SUCCESS;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    if (properties->requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
        return CUDA_ERROR_NOT_SUPPORTED;
    switch (properties->location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE:
        return fake_check_device(properties->location.id);
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
        if (properties->location.id < 0 || properties->allocFlags.gpuDirectRDMACapable ||
            fake_quirk("no-host-numa"))
            return CUDA_ERROR_INVALID_VALUE;
        return CUDA_SUCCESS;
    case CU_MEM_LOCATION_TYPE_HOST: /* new in CUDA 13, and it cannot be shared */
        if (properties->requestedHandleTypes || properties->allocFlags.gpuDirectRDMACapable ||
            fake_setting("FAKE_CUDA", CUDA_VERSION) < 13000)
            return CUDA_ERROR_INVALID_VALUE;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUmemGenericAllocationHandle new_handle(struct fake_handle contents)
{
    struct fake_handle *handle = fake_keep(sizeof *handle);
    *handle = contents;
    handle->references = 1;
    return (uintptr_t)handle;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    FAKE_LOCKED;
    bool on_device = prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    fake_log("cuMemCreate %zu %s %d%s", size, on_device ? "device" : "host", prop->location.id,
             prop->type == CU_MEM_ALLOCATION_TYPE_PINNED ? "" : " MANAGED");
    if (!size || size % UMT_BLOCK_BYTES || flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (fake_quirk("no-mapping"))
        return CUDA_ERROR_NOT_SUPPORTED;
    FAKE_TRY(check_properties(prop));
    static uint64_t taken_from_node; /* and never given back */
    if (prop->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA &&
        (taken_from_node += size) > fake_setting("FAKE_NODE_BYTES", UINT64_MAX))
        return CUDA_ERROR_OUT_OF_MEMORY;
    FAKE_TRY(fake_charge(fake_place_of(prop->location), size));
    *handle =
        new_handle((struct fake_handle){*prop, size, .file = fake_new_file(size, prop->location)});
    return CUDA_SUCCESS;
}

static CUresult find_handle(CUmemGenericAllocationHandle value, struct fake_handle **handle)
{
    *handle = (struct fake_handle *)value;
    return value && (*handle)->references ? CUDA_SUCCESS : reject("a handle that was released");
}

static void free_if_unused(const struct fake_handle *handle)
{
    if (handle->references || handle->mappings)
        return;
    if (!handle->is_imported)
        fake_refund(fake_place_of(handle->properties.location), handle->bytes);
    close(handle->file);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    FAKE_LOCKED;
    struct fake_handle *found;
    FAKE_TRY(find_handle(handle, &found));
    found->references--;
    free_if_unused(found);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at((uintptr_t)addr);
    if (!range || !range->handle)
        return CUDA_ERROR_INVALID_VALUE;
    range->handle->references++;
    *handle = (uintptr_t)range->handle;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    FAKE_LOCKED;
    struct fake_handle *found;
    FAKE_TRY(find_handle(handle, &found));
    *prop = found->properties;
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    FAKE_LOCKED;
    struct fake_handle *found;
    FAKE_TRY(find_handle(handle, &found));
    const struct umt_range_node *reservation = fake_reservation_at(ptr);
    if (offset || size != found->bytes) {
        fake_log("rejected: cuMemMap takes a whole handle");
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    if (ptr % UMT_BLOCK_BYTES || flags || !reservation ||
        ptr + size > reservation->address + reservation->bytes || fake_range_within(ptr, size))
        return reject("cuMemMap takes addresses that are reserved, aligned and not mapped");
    int place = fake_place_of(found->properties.location);
    if (found->file < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    fake_map_file(ptr, size, found->file);
    fake_add_range(&(struct fake_range){
        ptr, size, .kind = place == FAKE_ON_HOST ? FAKE_HOST : FAKE_DEVICE,
        .device = place == FAKE_ON_HOST ? 0 : place, .file = found->file, .handle = found});
    found->mappings++;
    return CUDA_SUCCESS;
}

static bool is_whole_mappings(uint64_t address, uint64_t bytes)
{
    uint64_t at = address;
    while (at < address + bytes) {
        const struct fake_range *range = fake_range_at(at);
        if (!range || !range->handle || range->address != at)
            return false;
        at += range->bytes;
    }
    return bytes && at == address + bytes;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    FAKE_LOCKED;
    if (ptr - last_unmapped.address < last_unmapped.bytes)
        fake_tempt_work();
    if (!count || !is_whole_mappings(ptr, size))
        return reject("cuMemSetAccess takes whole mappings, with no gap");
    for (uint64_t at = ptr; at < ptr + size; at += fake_range_at(at)->bytes) {
        struct fake_range *range = fake_range_at(at);
        for (size_t i = 0; i < count; i++) {
            int place = fake_place_of(desc[i].location);
            if (place != FAKE_ON_HOST)
                FAKE_TRY(fake_check_device(place));
            else if (range->kind == FAKE_DEVICE)
                return CUDA_ERROR_NOT_SUPPORTED;
            range->access[place] = desc[i].flags;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(ptr);
    if (!range || !range->handle)
        return CUDA_ERROR_INVALID_VALUE;
    if (location->type == CU_MEM_LOCATION_TYPE_DEVICE)
        FAKE_TRY(fake_check_device(location->id));
    *flags = range->access[fake_place_of(*location)];
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    FAKE_LOCKED;
    if (!is_whole_mappings(ptr, size))
        return reject("cuMemUnmap takes whole mappings, with no gap");
    for (struct fake_range *range; (range = fake_range_within(ptr, size));) {
        range->handle->mappings--;
        free_if_unused(range->handle);
        fake_remove_range(range);
    }
    fake_map_file(ptr, size, -1);
    last_unmapped.address = ptr;
    last_unmapped.bytes = size;
    fake_tempt_work();
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags)
{
    FAKE_LOCKED;
    struct fake_handle *found;
    FAKE_TRY(find_handle(handle, &found));
    if (flags || !(found->properties.requestedHandleTypes & handleType) || found->is_imported)
        return reject("the handle was not created for this kind of export");
    *(int *)shareableHandle = fcntl(found->file, F_DUPFD_CLOEXEC, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    FAKE_LOCKED;
    static const char prefix[] = "/memfd:fake-cuda ";
    int file = (int)(intptr_t)osHandle;
    char path[64], name[64] = "", *rest;
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (shHandleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ||
        readlink(path, name, sizeof name - 1) < 0 || strncmp(name, prefix, strlen(prefix)) != 0)
        return reject("not an exported handle");
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .requestedHandleTypes = shHandleType};
    properties.location.type = (CUmemLocationType)strtol(name + strlen(prefix), &rest, 10);
    properties.location.id = (int)strtol(rest, NULL, 10);
    *handle =
        new_handle((struct fake_handle){properties, (uint64_t)lseek(file, 0, SEEK_END),
                                        fcntl(file, F_DUPFD_CLOEXEC, 0), .is_imported = true});
    return CUDA_SUCCESS;
}
