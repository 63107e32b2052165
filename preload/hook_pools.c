/* Hooks on stream-ordered pools: their kinds, and their accounts. */
#include "preload/hooks.h"
#include "preload/no_managed.h"
#include "preload/pools.h"
#include "preload/retired.h"

static CUresult note_pool(CUresult result, const CUmemoryPool *pool,
                          const CUmemPoolProps *properties)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    pools_add(*pool, properties);
    return session_leave(session, result);
}

HOOK(pool_create, "cuMemPoolCreate", "", 11020,
     (CUmemoryPool * pool, const CUmemPoolProps *properties), (pool, properties))
{
    return properties && no_managed_refuses_type(properties->allocType, "a managed pool")
               ? CUDA_ERROR_NOT_SUPPORTED
               : note_pool(real(pool, properties), pool, properties);
}

HOOK(pool_destroy, "cuMemPoolDestroy", "", 11020, (CUmemoryPool pool), (pool))
{
    struct session *session = session_enter_if_started();
    CUresult result = real(pool);
    if (session && result == CUDA_SUCCESS)
        pools_forget(pool);
    return session ? session_leave(session, result) : result;
}

HOOK(device_default_pool, "cuDeviceGetDefaultMemPool", "", 11020,
     (CUmemoryPool * pool, CUdevice device), (pool, device))
{
    return note_pool(real(pool, device), pool,
                     &(CUmemPoolProps){.location = {CU_MEM_LOCATION_TYPE_DEVICE, .id = device}});
}

/* A device's current pool may be one that the program made, whose properties are known. */
static CUresult find_pool(CUresult (*real)(CUmemoryPool *, CUmemLocation *, CUmemAllocationType),
                          CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    if (no_managed_refuses_type(type, "a managed pool"))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult result = real(pool, location, type);
    struct session *session = result == CUDA_SUCCESS ? session_enter_anywhere() : NULL;
    if (!session)
        return result;
    if (pools_find(*pool)->device < 0)
        pools_add(*pool,
                  &(CUmemPoolProps){type, .location = location ? *location : (CUmemLocation){0}});
    return session_leave(session, result);
}

HOOK(get_default_pool, "cuMemGetDefaultMemPool", "", 13000,
     (CUmemoryPool * pool, CUmemLocation *location, CUmemAllocationType type),
     (pool, location, type))
{
    return find_pool(real, pool, location, type);
}

HOOK(get_pool, "cuMemGetMemPool", "", 13000,
     (CUmemoryPool * pool, CUmemLocation *location, CUmemAllocationType type),
     (pool, location, type))
{
    return find_pool(real, pool, location, type);
}

HOOK(set_pool, "cuMemSetMemPool", "", 13000,
     (CUmemLocation * location, CUmemAllocationType type, CUmemoryPool pool),
     (location, type, pool))
{
    return no_managed_refuses_type(type, "a managed pool") ? CUDA_ERROR_NOT_SUPPORTED
                                                           : real(location, type, pool);
}

HOOK(pool_get_attribute, "cuMemPoolGetAttribute", "", 11020,
     (CUmemoryPool handle, CUmemPool_attribute attribute, void *value), (handle, attribute, value))
{
    CUresult result = real(handle, attribute, value);
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    const struct pool *pool = pools_find(handle);
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT ||
        attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
        *(cuuint64_t *)value += pool->used_bytes;
    if (attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ||
        attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        *(cuuint64_t *)value += pool->peak_bytes;
    return session_leave(session, result);
}

HOOK(pool_set_attribute, "cuMemPoolSetAttribute", "", 11020,
     (CUmemoryPool handle, CUmemPool_attribute attribute, void *value), (handle, attribute, value))
{
    CUresult result = real(handle, attribute, value);
    bool resets = attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH ||
                  attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH;
    struct session *session = result == CUDA_SUCCESS && resets ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    struct pool *pool = pools_find(handle);
    pool->peak_bytes = pool->used_bytes;
    return session_leave(session, result);
}

HOOK(pool_trim, "cuMemPoolTrimTo", "", 11020, (CUmemoryPool pool, size_t kept_bytes),
     (pool, kept_bytes))
{
    struct session *session = session_enter_if_started();
    if (!session)
        return real(pool, kept_bytes);
    umt_vec_each (device, &session->devices)
        retired_release_done(session, *device, INT64_MAX);
    return session_leave(session, real(pool, kept_bytes));
}
