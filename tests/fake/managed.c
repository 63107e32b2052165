/* Managed memory. Each call that the lock must keep from the driver logs the word MANAGED. */
#include "tests/fake/managed.h"

enum { MANAGED_ALLOCATION_TYPE = 2 };

static UMT_VEC(uint64_t) births;

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    FAKE_LOCKED;
    fake_log("cuMemAllocManaged %zu MANAGED", bytesize);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = fake_allocate(dptr, bytesize, FAKE_MANAGED);
    if (!result)
        umt_vec_push(&births, *dptr);
    return result;
}

size_t fake_managed_number(uint64_t address)
{
    const struct fake_range *range = fake_range_at(address);
    size_t number = range && range->kind == FAKE_MANAGED ? births.count : 0;
    while (number && births.items[number - 1] != range->address)
        number--;
    return number;
}

static CUresult pool_call(const char *call, CUmemAllocationType type)
{
    fake_log("%s%s", call, (int)type == MANAGED_ALLOCATION_TYPE ? " MANAGED" : "");
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    *pool = memcpy(fake_keep(sizeof *poolProps), poolProps, sizeof *poolProps);
    return pool_call("cuMemPoolCreate", poolProps->allocType);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    (void)hStream;
    fake_log("cuMemAllocFromPoolAsync %zu", bytesize);
    bool on_device = ((CUmemPoolProps *)pool)->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
    return fake_allocate(dptr, bytesize, on_device ? FAKE_DEVICE : FAKE_HOST);
}

FAKE_SYMBOL(get_default_pool, "cuMemGetDefaultMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    *pool = (CUmemoryPool)location;
    return pool_call("cuMemGetDefaultMemPool", type);
}

FAKE_SYMBOL(get_pool, "cuMemGetMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    *pool = (CUmemoryPool)location;
    return pool_call("cuMemGetMemPool", type);
}

FAKE_SYMBOL(set_pool, "cuMemSetMemPool", CUmemLocation *location, CUmemAllocationType type,
            CUmemoryPool pool)
{
    (void)pool, (void)location;
    return pool_call("cuMemSetMemPool", type);
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                const CUgraphNode *dependencies, size_t numDependencies,
                                CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    (void)phGraphNode, (void)hGraph, (void)dependencies, (void)numDependencies;
    return pool_call("cuGraphAddMemAllocNode", nodeParams->poolProps.allocType);
}
