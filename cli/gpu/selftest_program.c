#include "cli/gpu/selftest_program.h"

#include <inttypes.h>
#include <stdlib.h>

#include "hints/managed.h"
#include "support/memory.h"
#include "support/numbers.h"

enum { BLOCK_THREADS = 256 };

extern const char umt_selftest_kernel_ptx[];

static CUresult load_kernel(const struct umt_driver *cu, CUfunction *kernel)
{
    CUcontext context;
    CUmodule module;
    CUresult result = cu->cuDevicePrimaryCtxRetain(&context, 0);
    result = result ? result : cu->cuCtxSetCurrent(context);
    result = result ? result : cu->cuModuleLoadData(&module, umt_selftest_kernel_ptx);
    return result ? result : cu->cuModuleGetFunction(kernel, module, "umt_selftest_sweep");
}

static CUresult sweep_twice(const struct umt_driver *cu, CUfunction kernel, CUdeviceptr array,
                            uint64_t bytes)
{
    unsigned blocks = (unsigned)umt_ceil_div(bytes / sizeof(uint32_t), BLOCK_THREADS);
    CUresult result = CUDA_SUCCESS;
    for (uint64_t increment = 0; increment <= 1 && !result; increment++)
        result = cu->cuLaunchKernel(kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL,
                                    (void *[]){&array, &bytes, &increment}, NULL);
    return result ? result : cu->cuCtxSynchronize();
}

bool umt_selftest_program_run(uint64_t bytes, struct umt_error *err)
{
    struct umt_driver cu;
    CUfunction kernel = NULL;
    CUdeviceptr array;
    if (!umt_driver_start(&cu, err) ||
        !umt_driver_check(&cu, load_kernel(&cu, &kernel), "load the kernel", err) ||
        !umt_driver_check(&cu, umt_managed_allocate(&cu, &array, bytes), "get managed memory", err))
        return false;
    uint32_t *words = (uint32_t *)(uintptr_t)array, count = bytes / sizeof *words;
    for (uint32_t i = 0; i < count; i++)
        words[i] = i;
    if (!umt_driver_check(&cu, sweep_twice(&cu, kernel, array, bytes), "run the kernel", err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (words[i] != i + 1)
            return umt_fail(err, "word %" PRIu32 " is wrong; do not trust Unified Memory here", i);
    return umt_driver_check(&cu, cu.cuMemFree(array), "free managed memory", err);
}

bool umt_selftest_program_run_plain(uint64_t bytes, struct umt_error *err)
{
    struct umt_driver cu;
    CUfunction kernel = NULL;
    CUdeviceptr array = 0;
    uint32_t count = bytes / sizeof(uint32_t), *words = umt_calloc(count, sizeof *words);
    for (uint32_t i = 0; i < count; i++)
        words[i] = i;
    bool ok =
        umt_driver_start(&cu, err) &&
        umt_driver_check(&cu, load_kernel(&cu, &kernel), "load the kernel", err) &&
        umt_driver_check(&cu, cu.cuMemAlloc(&array, bytes), "get memory", err) &&
        umt_driver_check(&cu, cu.cuMemcpyHtoD(array, words, bytes), "copy in", err) &&
        umt_driver_check(&cu, sweep_twice(&cu, kernel, array, bytes), "run the kernel", err) &&
        umt_driver_check(&cu, cu.cuMemcpyDtoH(words, array, bytes), "copy out", err) &&
        umt_driver_check(&cu, cu.cuMemFree(array), "free memory", err);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = words[i] == i + 1 || umt_fail(err, "word %" PRIu32 " is wrong", i);
    free(words);
    return ok;
}

void umt_selftest_program_log(uint64_t bytes, FILE *out)
{
    static const char *const rows[] = {"alloc,array",   "cpu-write,array", "launch,sweep",
                                       "read,array",    "launch,sweep",    "write,array",
                                       "cpu-read,array"};
    fputs("op,object,offset,bytes\n", out);
    for (size_t i = 0; i < UMT_COUNT(rows); i++)
        fprintf(out, "%s,0,%" PRIu64 "\n", rows[i], bytes);
}
