#include "preload/pools.h"

#include "preload/no_managed.h"
#include "support/vec.h"

static struct umt_map by_handle;
static UMT_VEC(struct pool *) all;

struct pool *pools_find(CUmemoryPool handle)
{
    struct pool *pool = umt_map_pointer(&by_handle, (uintptr_t)handle);
    if (pool)
        return pool;
    pool = umt_calloc(1, sizeof *pool);
    *pool = (struct pool){handle, UMT_MEMORY_DEVICE, .device = -1};
    umt_map_put_pointer(&by_handle, (uintptr_t)handle, pool);
    umt_vec_push(&all, pool);
    return pool;
}

void pools_add(CUmemoryPool handle, const CUmemPoolProps *properties)
{
    struct pool *pool = pools_find(handle);
    bool on_device = properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    pool->kind = (int)properties->allocType == MANAGED_ALLOCATION_TYPE ? UMT_MEMORY_MANAGED
                 : !on_device                                          ? UMT_MEMORY_HOST
                 : properties->handleTypes                             ? UMT_MEMORY_MAPPED
                                                                       : UMT_MEMORY_DEVICE;
    pool->device = on_device ? properties->location.id : -1;
    pool->most_bytes = properties->maxSize;
}

void pools_forget(CUmemoryPool handle)
{
    umt_map_remove(&by_handle, (uintptr_t)handle);
}
