/* Managed memory. Each call that the lock must keep from the driver logs the word MANAGED. */
#include "tests/fake/fake.h"

enum { MANAGED_ALLOCATION_TYPE = 2 };

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    fake_log("cuMemAllocManaged %zu MANAGED", bytesize);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return fake_allocate(dptr, bytesize, FAKE_MANAGED);
}

static CUresult hint_call(const char *call, CUdeviceptr address, size_t bytes)
{
    FAKE_LOCKED;
    const struct fake_range *range = fake_range_at(address);
    fake_log("%s %zu MANAGED", call, bytes);
    return range && range->kind == FAKE_MANAGED ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                        CUmemLocation location)
{
    (void)advice, (void)location;
    return hint_call("cuMemAdvise", devPtr, count);
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                               unsigned flags, CUstream hStream)
{
    (void)location, (void)flags, (void)hStream;
    return hint_call("cuMemPrefetchAsync", devPtr, count);
}

static CUresult pool_call(const char *call, CUmemAllocationType type)
{
    fake_log("%s%s", call, (int)type == MANAGED_ALLOCATION_TYPE ? " MANAGED" : "");
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    *pool = NULL;
    return pool_call("cuMemPoolCreate", poolProps->allocType);
}

FAKE_SYMBOL(get_default_pool, "cuMemGetDefaultMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    (void)pool, (void)location;
    return pool_call("cuMemGetDefaultMemPool", type);
}

FAKE_SYMBOL(get_pool, "cuMemGetMemPool", CUmemoryPool *pool, CUmemLocation *location,
            CUmemAllocationType type)
{
    (void)pool, (void)location;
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
