/* Managed memory. Each call that no-managed mode must keep from the driver logs the word MANAGED.
 */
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

void fake_log_pool_call(const char *call, CUmemAllocationType type)
{
    fake_log("%s%s", call, (int)type == MANAGED_ALLOCATION_TYPE ? " MANAGED" : "");
}
