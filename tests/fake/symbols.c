/* The look-up of functions, and their variants for per-thread default streams. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/fake/queue.h"

/* A variant is the same function, with another meaning for stream 0. Every parameter of theirs is
 * an integer or a pointer, and none has more than cuLaunchKernel, so one type serves for all. */
typedef uintptr_t word;
typedef CUresult any_call(word, word, word, word, word, word, word, word, word, word, word);

#define QUOTED(name) #name
#define VARIANT(name, suffix)                                                                \
    FAKE_SYMBOL(name##_variant, QUOTED(name) suffix, word a, word b, word c, word d, word e, \
                word f, word g, word h, word i, word j, word k)                              \
    {                                                                                        \
        any_call *volatile call = (any_call *)(void (*)(void))(name);                        \
        fake_default_is_per_thread = true;                                                   \
        CUresult result = call(a, b, c, d, e, f, g, h, i, j, k);                             \
        fake_default_is_per_thread = false;                                                  \
        return result;                                                                       \
    }

VARIANT(cuMemcpy, "_ptds")
VARIANT(cuMemcpyDtoD, "_ptds")
VARIANT(cuMemcpyDtoH, "_ptds")
VARIANT(cuMemcpyHtoD, "_ptds")
VARIANT(cuMemsetD8, "_ptds")
VARIANT(cuMemsetD16, "_ptds")
VARIANT(cuMemsetD32, "_ptds")
VARIANT(cuEventRecord, "_ptsz")
VARIANT(cuEventRecordWithFlags, "_ptsz")
VARIANT(cuGraphLaunch, "_ptsz")
VARIANT(cuLaunchHostFunc, "_ptsz")
VARIANT(cuLaunchKernel, "_ptsz")
VARIANT(cuLaunchKernelEx, "_ptsz")
VARIANT(cuMemAllocAsync, "_ptsz")
VARIANT(cuMemAllocFromPoolAsync, "_ptsz")
VARIANT(cuMemFreeAsync, "_ptsz")
VARIANT(cuMemcpyAsync, "_ptsz")
VARIANT(cuMemcpyDtoDAsync, "_ptsz")
VARIANT(cuMemcpyDtoHAsync, "_ptsz")
VARIANT(cuMemcpyHtoDAsync, "_ptsz")
VARIANT(cuMemsetD8Async, "_ptsz")
VARIANT(cuMemsetD16Async, "_ptsz")
VARIANT(cuMemsetD32Async, "_ptsz")
VARIANT(cuStreamBeginCapture, "_ptsz")
VARIANT(cuStreamEndCapture, "_ptsz")
VARIANT(cuStreamGetCtx, "_ptsz")
VARIANT(cuStreamGetDevice, "_ptsz")
VARIANT(cuStreamGetFlags, "_ptsz")
VARIANT(cuStreamGetId, "_ptsz")
VARIANT(cuStreamIsCapturing, "_ptsz")
VARIANT(cuStreamQuery, "_ptsz")
VARIANT(cuStreamSynchronize, "_ptsz")
VARIANT(cuStreamWaitEvent, "_ptsz")
VARIANT(cuStreamWaitValue32, "_ptsz")
VARIANT(cuStreamWriteValue32, "_ptsz")

/* By glibc's own dlsym, as the real driver answers from its own table and not through a hook. */
static void *own_symbol(const char *symbol)
{
    void *(*find)(void *, const char *) = dlsym(RTLD_NEXT, "dlsym");
    return find(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), symbol);
}

/* Whether a caller of this version gets the name's "_v2", if it has one. From cudaTypedefs.h. */
static bool takes_second_version(const char *name, int version)
{
    static const struct {
        const char *name;
        int since;
    } late[] = {{"cuGetProcAddress", 12000},   {"cuMemAdvise", 12020},
                {"cuMemPrefetchAsync", 12020}, {"cuStreamGetCtx", 12050},
                {"cuCtxGetDevice", 13000},     {"cuCtxSynchronize", 13000},
                {"cuMemcpyAsync", 99000}};
    for (size_t i = 0; i < UMT_COUNT(late); i++)
        if (strcmp(name, late[i].name) == 0)
            return version >= late[i].since;
    return version >= 3020;
}

static void *find_variant(const char *name, const char *version, cuuint64_t flags)
{
    static const char *const suffixes[] = {"_ptsz", "_ptds", ""};
    void *function = NULL;
    size_t first = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? 0 : 2;
    for (size_t i = first; i < UMT_COUNT(suffixes) && !function; i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s%s", name, version, suffixes[i]);
        function = own_symbol(symbol);
    }
    return function;
}

FAKE_SYMBOL(get_proc_address, "cuGetProcAddress", const char *name, void **function, int version,
            cuuint64_t flags)
{
    *function = takes_second_version(name, version) ? find_variant(name, "_v2", flags) : NULL;
    if (!*function)
        *function = find_variant(name, "", flags);
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    CUresult result = get_proc_address(symbol, pfn, cudaVersion, flags);
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return result;
}
