#include "hints/handles.h"

#include "support/size.h"

#define MAX_UNUSED_BYTES (4 * UMT_GIB)

/* CU_MEM_LOCATION_TYPE_HOST serves from CUDA 13 on, and in containers that forbid NUMA calls. */
static const struct form {
    CUmemLocationType location;
    bool can_be_shared; /* with other processes, and on the device with network cards */
} forms[2][3] = {{{CU_MEM_LOCATION_TYPE_HOST_NUMA, true},
                  {CU_MEM_LOCATION_TYPE_HOST_NUMA, false},
                  {CU_MEM_LOCATION_TYPE_HOST, false}},
                 {{CU_MEM_LOCATION_TYPE_DEVICE, true}, {CU_MEM_LOCATION_TYPE_DEVICE, false}}};

static CUresult create_in_form(const struct umt_handle_source *source, struct umt_handle *handle,
                               const struct form *form)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = form->location};
    if (form->location != CU_MEM_LOCATION_TYPE_HOST)
        properties.location.id = handle->on_device ? source->device : source->numa_node;
    int has_rdma = 0;
    if (form->can_be_shared && handle->on_device)
        source->cu->cuDeviceGetAttribute(
            &has_rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, source->device);
    properties.allocFlags.gpuDirectRDMACapable = has_rdma != 0;
    if (form->can_be_shared)
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    return source->cu->cuMemCreate(&handle->handle, handle->bytes, &properties, 0);
}

static CUresult create(struct umt_handle_source *source, uint64_t bytes, bool on_device,
                       struct umt_handle **made)
{
    struct umt_handle handle = {.bytes = bytes, .device = source->device, .on_device = on_device};
    const struct form *choices = forms[on_device];
    unsigned *known = &source->forms[on_device];
    CUresult result =
        *known ? create_in_form(source, &handle, &choices[*known - 1]) : CUDA_ERROR_NOT_SUPPORTED;
    for (unsigned i = 0; !*known && i < UMT_COUNT(*forms) && choices[i].location; i++) {
        result = create_in_form(source, &handle, &choices[i]);
        *known = result == CUDA_SUCCESS ? i + 1 : 0;
    }
    /* The host budget is the whole machine's, so another node may have what the nearest lacks. */
    if (result == CUDA_ERROR_OUT_OF_MEMORY && !on_device &&
        create_in_form(source, &handle, &(struct form){CU_MEM_LOCATION_TYPE_HOST, false}) ==
            CUDA_SUCCESS)
        result = CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        *made = memcpy(umt_calloc(1, sizeof handle), &handle, sizeof handle);
    return result;
}

static void release(const struct umt_driver *cu, struct umt_handle *handle)
{
    if (handle->alias) {
        cu->cuMemUnmap(handle->alias, handle->bytes);
        cu->cuMemAddressFree(handle->alias, handle->bytes);
    }
    cu->cuMemRelease(handle->handle);
    free(handle);
}

static struct umt_handle *remove_spare(struct umt_host_pool *pool, size_t place)
{
    struct umt_handle *handle = pool->spare.items[place];
    umt_vec_remove(&pool->spare, place);
    pool->spare_bytes -= handle->bytes;
    if (handle->copy_of)
        *handle->copy_of = NULL;
    handle->copy_of = NULL;
    return handle;
}

/* Lets go of spare handles until so much more fits the budget; second copies go last. One that a
 * copy is still reading stays. */
static bool make_room(const struct umt_driver *cu, struct umt_host_pool *pool, uint64_t bytes)
{
    for (int drops_copies = 0; drops_copies < 2; drops_copies++)
        for (size_t i = pool->spare.count; i--;) {
            const struct umt_handle *spare = pool->spare.items[i];
            if (pool->used_bytes + pool->spare_bytes + bytes > pool->budget_bytes &&
                (drops_copies || !spare->copy_of) && !spare->ready[0])
                release(cu, remove_spare(pool, i));
        }
    return pool->used_bytes + pool->spare_bytes + bytes <= pool->budget_bytes;
}

static void count_used(struct umt_host_pool *pool, uint64_t bytes)
{
    pool->used_bytes += bytes;
    pool->peak_bytes = UMT_MAX(pool->peak_bytes, pool->used_bytes);
}

bool umt_host_pool_admits(const struct umt_host_pool *pool, uint64_t bytes, struct umt_error *err)
{
    return bytes <= pool->budget_bytes - pool->used_bytes ||
           umt_fail(err,
                    "it needs %s of host memory, but %s of the host budget of %s is in use; raise "
                    "--budget or --host-budget, or give the job more RAM",
                    umt_size_label(bytes).text, umt_size_label(pool->used_bytes).text,
                    umt_size_label(pool->budget_bytes).text);
}

bool umt_host_pool_charge(const struct umt_driver *cu, struct umt_host_pool *pool, uint64_t bytes,
                          struct umt_error *err)
{
    if (!umt_host_pool_admits(pool, bytes, err))
        return false;
    make_room(cu, pool, bytes);
    count_used(pool, bytes);
    return true;
}

void umt_host_pool_refund(struct umt_host_pool *pool, uint64_t bytes)
{
    pool->used_bytes -= bytes;
}

/* What taking a spare handle loses. */
enum loss { NOTHING, A_COPY, A_GOOD_COPY };

static struct umt_handle *take_spare(struct umt_handle_source *source, uint64_t bytes,
                                     enum loss allowed)
{
    struct umt_host_pool *pool = source->host;
    for (enum loss most = NOTHING; most <= allowed; most++)
        umt_vec_each (each, &pool->spare) {
            const struct umt_handle *spare = *each;
            enum loss loss = !spare->copy_of           ? NOTHING
                             : spare->is_worth_keeping ? A_GOOD_COPY
                                                       : A_COPY;
            if (loss <= most && spare->bytes == bytes && spare->device == source->device)
                return remove_spare(pool, (size_t)(each - pool->spare.items));
        }
    return NULL;
}

static CUresult create_on_host(struct umt_handle_source *source, uint64_t bytes,
                               struct umt_handle **handle)
{
    return make_room(source->cu, source->host, bytes) ? create(source, bytes, false, handle)
                                                      : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult umt_handle_take(struct umt_handle_source *source, uint64_t bytes, bool on_device,
                         struct umt_handle **handle)
{
    if (on_device)
        return create(source, bytes, true, handle);
    *handle = take_spare(source, bytes, A_GOOD_COPY);
    CUresult result = *handle ? CUDA_SUCCESS : create_on_host(source, bytes, handle);
    if (result == CUDA_SUCCESS)
        count_used(source->host, bytes);
    return result;
}

bool umt_handle_set_aside(struct umt_handle_source *source, uint64_t bytes,
                          struct umt_handle **copy)
{
    struct umt_host_pool *pool = source->host;
    struct umt_handle *handle = take_spare(source, bytes, NOTHING);
    bool is_ram_plentiful = pool->used_bytes + pool->spare_bytes + bytes <= pool->budget_bytes / 2;
    if (!handle && (!is_ram_plentiful || create(source, bytes, false, &handle) != CUDA_SUCCESS))
        return false;
    pool->used_bytes += bytes;
    bool is_mapped = umt_handle_map_alias(source->cu, handle) == CUDA_SUCCESS;
    handle->is_worth_keeping = false;
    *copy = is_mapped ? handle : NULL;
    umt_handle_give_back(source, handle, is_mapped ? copy : NULL);
    return is_mapped;
}

void umt_handle_give_back(struct umt_handle_source *source, struct umt_handle *handle,
                          struct umt_handle **copy_of)
{
    struct umt_host_pool *pool = source->host;
    if (handle->on_device || (!copy_of && pool->spare_bytes >= MAX_UNUSED_BYTES)) {
        umt_handle_destroy(source, handle);
        return;
    }
    handle->copy_of = copy_of;
    umt_vec_push(&pool->spare, handle);
    pool->spare_bytes += handle->bytes;
    pool->used_bytes -= handle->bytes;
}

void umt_handle_reclaim(struct umt_handle_source *source, struct umt_handle *handle)
{
    struct umt_host_pool *pool = source->host;
    size_t place = pool->spare.count - 1;
    while (pool->spare.items[place] != handle)
        place--;
    handle->copy_of = NULL;
    remove_spare(pool, place);
    count_used(pool, handle->bytes);
}

void umt_handle_destroy(struct umt_handle_source *source, struct umt_handle *handle)
{
    source->host->used_bytes -= handle->on_device ? 0 : handle->bytes;
    release(source->cu, handle);
}

CUresult umt_handle_map_alias(const struct umt_driver *cu, struct umt_handle *handle)
{
    if (handle->alias)
        return CUDA_SUCCESS;
    CUdeviceptr address;
    CUresult result = cu->cuMemAddressReserve(&address, handle->bytes, UMT_BLOCK_BYTES, 0, 0);
    if (result != CUDA_SUCCESS)
        return result;
    const CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, .id = handle->device},
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    result = cu->cuMemMap(address, handle->bytes, 0, handle->handle, 0);
    if (result == CUDA_SUCCESS) {
        result = cu->cuMemSetAccess(address, handle->bytes, &access, 1);
        if (result != CUDA_SUCCESS)
            cu->cuMemUnmap(address, handle->bytes);
    }
    if (result == CUDA_SUCCESS)
        handle->alias = address;
    else
        cu->cuMemAddressFree(address, handle->bytes);
    return result;
}
