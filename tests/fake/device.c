/* Cards, contexts, and the look-up of functions. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "support/size.h"
#include "tests/fake/fake.h"

enum { MAX_GPUS = 8, MAX_CONTEXT_DEPTH = 16 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Atomic bool initialised;
static struct CUctx_st primaries[MAX_GPUS];
static _Thread_local CUcontext stack[MAX_CONTEXT_DEPTH];
static _Thread_local int depth;

int fake_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void fake_unlock(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

void fake_log(const char *format, ...)
{
    const char *path = getenv("FAKE_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    va_list args;
    va_start(args, format);
    vfprintf(log, format, args);
    va_end(args);
    fputc('\n', log);
    fclose(log);
}

void *fake_keep(size_t bytes)
{
    static UMT_VEC(void *) kept;
    FAKE_LOCKED;
    void *memory = umt_calloc(1, bytes);
    umt_vec_push(&kept, memory);
    return memory;
}

bool fake_quirk(const char *word)
{
    const char *quirks = getenv("FAKE_QUIRKS");
    return quirks && strstr(quirks, word);
}

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    uint64_t value;
    return text && umt_size_parse(text, &value, NULL) ? value : otherwise;
}

uint64_t fake_card_bytes(void)
{
    return setting("FAKE_GPU_BYTES", UMT_GIB);
}

static CUresult check_device(CUdevice device)
{
    if (!initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && (uint64_t)device < setting("FAKE_GPUS", 1) ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned Flags)
{
    fake_log("cuInit");
    initialised = setting("FAKE_GPUS", 1) > 0;
    return Flags ? CUDA_ERROR_INVALID_VALUE : initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)setting("FAKE_CUDA", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    switch (error) {
#define NAMED(code)    \
    case code:         \
        *pStr = #code; \
        return CUDA_SUCCESS;
        NAMED(CUDA_ERROR_INVALID_VALUE)
        NAMED(CUDA_ERROR_OUT_OF_MEMORY)
        NAMED(CUDA_ERROR_NO_DEVICE)
        NAMED(CUDA_ERROR_INVALID_DEVICE)
        NAMED(CUDA_ERROR_INVALID_PTX)
        NAMED(CUDA_ERROR_NOT_SUPPORTED)
        NAMED(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE)
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetCount(int *count)
{
    *count = (int)setting("FAKE_GPUS", 1);
    return check_device(0);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, len, "Fake GPU");
    return check_device(dev);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    *bytes = fake_card_bytes();
    return check_device(dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = (int)setting("FAKE_SM", 90) / 10;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = (int)setting("FAKE_SM", 90) % 10;
        break;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        *pi = !fake_quirk("no-mapping");
        break;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        *pi = !fake_quirk("no-paging");
        break;
    case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
        *pi = fake_quirk("display");
        break;
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID:
        *pi = fake_quirk("numa-node-1") ? 1 : -1;
        break;
    case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED:
        *pi = 0;
        break;
    default:
        *pi = 1;
    }
    return check_device(dev);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    FAKE_LOCKED;
    if (check_device(dev))
        return check_device(dev);
    *pctx = &primaries[dev];
    (*pctx)->device = dev;
    (*pctx)->references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    FAKE_LOCKED;
    fake_free_context_memory(&primaries[dev]);
    primaries[dev].references = 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    FAKE_LOCKED;
    return --primaries[dev].references > 0 ? CUDA_SUCCESS : cuDevicePrimaryCtxReset(dev);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    FAKE_LOCKED;
    *flags = 0;
    *active = primaries[dev].references > 0;
    return CUDA_SUCCESS;
}

CUcontext fake_context(void)
{
    FAKE_LOCKED;
    return stack[depth] && stack[depth]->references ? stack[depth] : NULL;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = stack[depth];
    return check_device(0);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    stack[depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    stack[++depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    if (pctx)
        *pctx = stack[depth];
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    FAKE_LOCKED;
    if (!fake_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = fake_context()->device;
    return CUDA_SUCCESS;
}

/* The suffix that a name has for a caller of this version, from cudaTypedefs.h. */
static const char *suffix_of(const char *name, int version)
{
    static const struct {
        const char *name;
        int since;
    } second_versions[] = {{"cuMemAlloc", 3020},   {"cuMemFree", 3020},
                           {"cuMemcpyDtoH", 3020}, {"cuMemcpyHtoD", 3020},
                           {"cuMemGetInfo", 3020}, {"cuGetProcAddress", 12000},
                           {"cuMemAdvise", 12020}, {"cuMemPrefetchAsync", 12020}};
    for (size_t i = 0; i < UMT_COUNT(second_versions); i++)
        if (strcmp(name, second_versions[i].name) == 0 && version >= second_versions[i].since)
            return "_v2";
    return "";
}

/* By glibc's own dlsym, as the real driver answers from its own table and not through a hook. */
static void *own_symbol(const char *symbol)
{
    void *(*find)(void *, const char *) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return find(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), symbol);
}

FAKE_SYMBOL(get_proc_address, "cuGetProcAddress", const char *name, void **function, int version,
            cuuint64_t flags)
{
    char symbol[128];
    *function = NULL;
    if (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
        snprintf(symbol, sizeof symbol, "%s%s_ptsz", name, suffix_of(name, version));
        *function = own_symbol(symbol);
    }
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix_of(name, version));
    if (!*function)
        *function = own_symbol(symbol);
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
