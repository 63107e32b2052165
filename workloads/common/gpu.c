#include "workloads/common/gpu.h"

#include <umtune.h>

#include "support/size.h"

static bool is_managed;

static const char *cure_for(cudaError_t status)
{
    switch (status) {
    case cudaErrorMemoryAllocation:
        return "; free some GPU memory, or put the coldest data on the host with 'umtune run'";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
        return "; build again with -DCMAKE_CUDA_ARCHITECTURES=native";
    default:
        return "";
    }
}

void umt_gpu_check(cudaError_t status, const char *what, const char *file, int line)
{
    if (status != cudaSuccess)
        umt_die("%s:%d: %s failed: %s%s", file, line, what, cudaGetErrorString(status),
                cure_for(status));
}

void umt_gpu_start(bool managed)
{
    is_managed = managed;
    int cards = 0, driver = 0;
    cudaError_t status = cudaGetDeviceCount(&cards);
    if (status == cudaSuccess && cards > 0)
        return;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        umt_die("no NVIDIA driver was found; install one, or use --device cpu");
    if (status == cudaErrorInsufficientDriver)
        umt_die("the driver supports CUDA %d, but this build needs CUDA %d; update the driver, "
                "build with an older toolkit, or use --device cpu",
                driver / 1000, CUDART_VERSION / 1000);
    umt_die("no GPU can be used (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES, or use "
            "--device cpu",
            cudaGetErrorString(status));
}

int umt_gpu_count(void)
{
    int cards;
    UMT_CUDA(cudaGetDeviceCount(&cards));
    return cards;
}

void umt_gpu_use(int card)
{
    UMT_CUDA(cudaSetDevice(card));
    UMT_CUDA(cudaFree(NULL));
}

int umt_gpu_attribute(enum cudaDeviceAttr attribute)
{
    int card, value;
    UMT_CUDA(cudaGetDevice(&card));
    UMT_CUDA(cudaDeviceGetAttribute(&value, attribute, card));
    return value;
}

void *umt_gpu_alloc(const char *name, const char *group, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count ? count : 1, size, &bytes))
        umt_die("%s is too large for any memory; use a smaller input", name);
    void *array = NULL;
    umtune_name(name, group);
    cudaError_t status = umt_gpu_is_managed()
                             ? cudaMallocManaged(&array, bytes, cudaMemAttachGlobal)
                             : cudaMalloc(&array, bytes);
    if (status != cudaSuccess)
        umt_die("cannot allocate %s for %s: %s%s", umt_size_label(bytes).text, name,
                cudaGetErrorString(status), cure_for(status));
    return array;
}

void umt_gpu_copy(void *to, const void *from, size_t count, size_t size)
{
    if (count)
        UMT_CUDA(cudaMemcpy(to, from, count * size, cudaMemcpyDefault));
}

void umt_gpu_free(void *array)
{
    if (array)
        UMT_CUDA(cudaFree(array));
}

bool umt_gpu_is_managed(void)
{
    return is_managed;
}

/* CUDA 13 names a place by a structure, and CUDA 12 by a card's number. */
#if CUDART_VERSION >= 13000
static struct cudaMemLocation location_of(int card)
{
    if (card == cudaCpuDeviceId)
        return (struct cudaMemLocation){.type = cudaMemLocationTypeHost};
    return (struct cudaMemLocation){.type = cudaMemLocationTypeDevice, .id = card};
}
#define ADVICE_TARGET(card) location_of(card)
#define PREFETCH_TARGET(card) location_of(card), 0
#else
#define ADVICE_TARGET(card) card
#define PREFETCH_TARGET(card) card
#endif

/* Cards that cannot page on demand, as under Windows, reject hints. */
static bool takes_hints(size_t bytes)
{
    return bytes && umt_gpu_is_managed() && umt_gpu_attribute(cudaDevAttrConcurrentManagedAccess);
}

void umt_gpu_advise(const void *start, size_t bytes, enum cudaMemoryAdvise advice, int card)
{
    if (takes_hints(bytes))
        UMT_CUDA(cudaMemAdvise(start, bytes, advice, ADVICE_TARGET(card)));
}

void umt_gpu_prefetch(const void *start, size_t bytes, int card, cudaStream_t stream)
{
    if (takes_hints(bytes))
        UMT_CUDA(cudaMemPrefetchAsync(start, bytes, PREFETCH_TARGET(card), stream));
}
