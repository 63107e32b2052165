/* Stream-ordered memory. A pool reserves exactly what it needs, counts a block as unused from the
 * call that frees it, and gives back what is over its threshold at each synchronisation. The block
 * itself goes when its stream gets there. */
#include "tests/fake/graphs.h"
#include "tests/fake/managed.h"

struct CUmemPoolHandle_st {
    CUmemPoolProps properties;
    uint64_t used, freeing, reserved;
    cuuint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    bool is_destroyed;
};

static UMT_VEC(CUmemoryPool) pools;
static UMT_VEC(struct fake_range *) freeing;
static CUmemoryPool default_pools[FAKE_ON_HOST + 1], current_pools[FAKE_ON_HOST + 1];

const CUmemPoolProps *fake_pool_properties(CUmemoryPool pool)
{
    return &pool->properties;
}

static CUmemoryPool new_pool(const CUmemPoolProps *properties)
{
    CUmemoryPool pool = fake_keep(sizeof *pool);
    pool->properties = *properties;
    for (int i = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES;
         i < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD; i++)
        pool->attributes[i] = 1;
    umt_vec_push(&pools, pool);
    return pool;
}

static CUresult check_pool(CUmemoryPool pool)
{
    return pool && !pool->is_destroyed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_location(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? fake_check_device(location.id)
                                                        : CUDA_SUCCESS;
}

static void trim(CUmemoryPool pool, uint64_t keep)
{
    keep = UMT_MAX(keep, pool->used + pool->freeing);
    if (keep < pool->reserved) {
        fake_refund(fake_place_of(pool->properties.location), pool->reserved - keep);
        pool->reserved = keep;
    }
}

void fake_trim_pools(void)
{
    umt_vec_each (pool, &pools)
        trim(*pool, (*pool)->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    FAKE_LOCKED;
    fake_log_pool_call("cuMemPoolCreate", poolProps->allocType);
    FAKE_TRY(check_location(poolProps->location));
    *pool = new_pool(poolProps);
    return CUDA_SUCCESS;
}

/* Its blocks live on until they are freed. */
CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    FAKE_LOCKED;
    FAKE_TRY(check_pool(pool));
    int place = fake_place_of(pool->properties.location);
    if (pool == default_pools[place])
        return CUDA_ERROR_INVALID_VALUE;
    if (pool == current_pools[place])
        current_pools[place] = NULL;
    pool->is_destroyed = true;
    pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD] = 0;
    trim(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep)
{
    FAKE_LOCKED;
    FAKE_TRY(check_pool(pool));
    trim(pool, minBytesToKeep);
    return CUDA_SUCCESS;
}

static CUresult check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    FAKE_TRY(check_pool(pool));
    return attribute && attribute < UMT_COUNT(pool->attributes) ? CUDA_SUCCESS
                                                                : CUDA_ERROR_INVALID_VALUE;
}

static void update_attributes(CUmemoryPool pool)
{
    cuuint64_t *values = pool->attributes;
    values[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] = pool->reserved;
    values[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH] =
        UMT_MAX(values[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], pool->reserved);
    values[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] = pool->used;
    values[CU_MEMPOOL_ATTR_USED_MEM_HIGH] =
        UMT_MAX(values[CU_MEMPOOL_ATTR_USED_MEM_HIGH], pool->used);
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    FAKE_LOCKED;
    FAKE_TRY(check_attribute(pool, attr));
    update_attributes(pool);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(int *)value = (int)pool->attributes[attr];
    else
        *(cuuint64_t *)value = pool->attributes[attr];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    FAKE_LOCKED;
    FAKE_TRY(check_attribute(pool, attr));
    cuuint64_t number = attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? (cuuint64_t) * (int *)value
                                                                 : *(cuuint64_t *)value;
    bool is_peak =
        attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    if (attr > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && (!is_peak || number))
        return CUDA_ERROR_INVALID_VALUE;
    pool->attributes[attr] = number;
    return CUDA_SUCCESS;
}

static CUmemoryPool default_pool(CUmemLocation location)
{
    CUmemoryPool *pool = &default_pools[fake_place_of(location)];
    if (!*pool)
        *pool = new_pool(
            &(CUmemPoolProps){.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location});
    return *pool;
}

static CUmemoryPool current_pool(CUmemLocation location)
{
    CUmemoryPool pool = current_pools[fake_place_of(location)];
    return pool ? pool : default_pool(location);
}

static CUresult make_current(CUmemLocation location, CUmemoryPool pool)
{
    FAKE_TRY(check_location(location));
    FAKE_TRY(check_pool(pool));
    if (fake_place_of(pool->properties.location) != fake_place_of(location))
        return CUDA_ERROR_INVALID_VALUE;
    current_pools[fake_place_of(location)] = pool;
    return CUDA_SUCCESS;
}

static CUmemLocation on_gpu(CUdevice device)
{
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    *pool_out = default_pool(on_gpu(dev));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    *pool = current_pool(on_gpu(dev));
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool)
{
    FAKE_LOCKED;
    return make_current(on_gpu(dev), pool);
}

FAKE_SYMBOL(get_default_pool, "cuMemGetDefaultMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    FAKE_LOCKED;
    fake_log_pool_call("cuMemGetDefaultMemPool", type);
    FAKE_TRY(check_location(*location));
    *pool = default_pool(*location);
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(get_pool, "cuMemGetMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    FAKE_LOCKED;
    fake_log_pool_call("cuMemGetMemPool", type);
    FAKE_TRY(check_location(*location));
    *pool = current_pool(*location);
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(set_pool, "cuMemSetMemPool", CUmemLocation *location, CUmemAllocationType type,
            CUmemoryPool pool)
{
    FAKE_LOCKED;
    fake_log_pool_call("cuMemSetMemPool", type);
    return make_current(*location, pool);
}

static void stop_freeing(struct fake_range *range)
{
    for (size_t i = freeing.count; i--;)
        if (freeing.items[i] == range)
            umt_vec_remove(&freeing, i);
    range->freed_in = NULL;
    range->pool->freeing -= range->bytes;
}

/* A block whose free still waits in this stream is handed out again, with what it holds. */
static struct fake_range *reuse(CUmemoryPool pool, uint64_t bytes, CUstream stream)
{
    umt_vec_each (each, &freeing) {
        struct fake_range *range = *each;
        if (range->pool == pool && range->bytes == bytes && range->freed_in == stream) {
            stop_freeing(range);
            range->id = fake_new_id();
            return range;
        }
    }
    return NULL;
}

static CUresult allocate(CUdeviceptr *address, uint64_t bytes, CUmemoryPool pool, CUstream stream)
{
    FAKE_TRY(check_pool(pool));
    *address = 0;
    if (!bytes)
        return CUDA_SUCCESS;
    if (stream->capture)
        return fake_add_allocation_node(fake_captured_graph(stream->capture), address, bytes);
    CUmemLocation location = pool->properties.location;
    int place = fake_place_of(location);
    if (pool->properties.maxSize && pool->used + bytes > pool->properties.maxSize)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (pool->used + bytes > pool->reserved) {
        FAKE_TRY(fake_charge(place, pool->used + bytes - pool->reserved));
        pool->reserved = pool->used + bytes;
    }
    struct fake_range *range = reuse(pool, bytes, stream);
    if (!range)
        range = fake_place_range(
            (struct fake_range){.bytes = bytes,
                                .kind = place == FAKE_ON_HOST ? FAKE_HOST : FAKE_DEVICE,
                                .device = place == FAKE_ON_HOST ? 0 : place,
                                .file = fake_new_file(bytes, location),
                                .pool = pool});
    if (!range)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pool->used += bytes;
    update_attributes(pool);
    *address = range->address;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    FAKE_LOCKED;
    fake_log("cuMemAllocAsync %zu", bytesize);
    FAKE_TRY(fake_resolve(&hStream));
    return allocate(dptr, bytesize, current_pool(on_gpu(hStream->context->device)), hStream);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    FAKE_LOCKED;
    fake_log("cuMemAllocFromPoolAsync %zu", bytesize);
    FAKE_TRY(fake_resolve(&hStream));
    return allocate(dptr, bytesize, pool, hStream);
}

/* For cuMemFree, which does not wait for such memory. */
CUresult fake_free_pooled(struct fake_range *range)
{
    range->pool->used -= range->bytes;
    fake_free_range(range);
    fake_trim_pools();
    return fake_context() ? fake_context()->error : CUDA_SUCCESS;
}

static bool run_free(struct fake_work *work)
{
    struct fake_range *range = fake_range_at(work->to);
    if (!range || !range->freed_in || range->free_number != work->from)
        return true;
    if (range->pool) {
        stop_freeing(range);
        fake_free_range(range);
    } else {
        fake_free_plain(range);
    }
    return true;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    struct fake_range *range = fake_range_at(dptr);
    if (range && range->is_graphs)
        return fake_submit_memory_node(
            hStream, &(struct fake_work){fake_run_memory_node, "a free", .to = dptr});
    FAKE_TRY(fake_forbid_captured(hStream, "a free of what no graph allocated"));
    if (!dptr)
        return CUDA_SUCCESS;
    if (!range || range->address != dptr || range->handle || range->is_registered ||
        range->freed_in)
        return CUDA_ERROR_INVALID_VALUE;
    range->freed_in = hStream;
    range->free_number = fake_new_id();
    if (range->pool) {
        range->pool->used -= range->bytes;
        range->pool->freeing += range->bytes;
        umt_vec_push(&freeing, range);
    }
    fake_enqueue(hStream, &(struct fake_work){run_free, "cuMemFreeAsync", .to = dptr,
                                              .from = range->free_number});
    return CUDA_SUCCESS;
}
