/* The calls of the CUDA runtime that PC-stable makes, passed on to the fake driver, under which the
 * real runtime does not start. Managed allocations and hints are also told to standard error. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdio.h>

/* The two interfaces number their errors, attributes and advice alike. */
#define PASS(call) return (cudaError_t)(call)

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    PASS(cuDriverGetVersion(driverVersion));
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *name = "an unknown error";
    cuGetErrorName((CUresult)error, &name);
    return name;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    CUresult result = cuInit(0);
    PASS(result ? result : cuDeviceGetCount(count));
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    CUresult result = cuDevicePrimaryCtxRetain(&context, device);
    PASS(result ? result : cuCtxSetCurrent(context));
}

cudaError_t cudaGetDevice(int *device)
{
    PASS(cuCtxGetDevice(device));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    PASS(cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device));
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    PASS(cuMemGetInfo(free, total));
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    PASS(cuMemAlloc((CUdeviceptr *)devPtr, size));
}

cudaError_t cudaFree(void *devPtr)
{
    PASS(devPtr ? cuMemFree((uintptr_t)devPtr) : CUDA_SUCCESS);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    PASS(cuMemHostAlloc(pHost, size, flags));
}

cudaError_t cudaFreeHost(void *ptr)
{
    PASS(cuMemFreeHost(ptr));
}

static void tell(const char *what, int card, const void *start, size_t bytes)
{
    fprintf(stderr, "%s %d %zu %zu\n", what, card, (size_t)start, bytes);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    CUresult result = cuMemAllocManaged((CUdeviceptr *)devPtr, size, flags);
    tell("allocate", -1, *devPtr, size);
    PASS(result);
}

/* CUDA 13 names a place by a structure, and CUDA 12 by a card's number. */
#if CUDART_VERSION >= 13000
#define ADVICE_TARGET struct cudaMemLocation location
#define PREFETCH_TARGET struct cudaMemLocation location, unsigned flags __attribute__((unused))
#define TARGET_CARD location.id
#else
#define ADVICE_TARGET int device
#define PREFETCH_TARGET int device
#define TARGET_CARD device
#endif

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          ADVICE_TARGET)
{
    tell(advice == cudaMemAdviseSetReadMostly          ? "read-mostly"
         : advice == cudaMemAdviseSetPreferredLocation ? "prefer"
         : advice == cudaMemAdviseSetAccessedBy        ? "accessed-by"
                                                       : "other",
         TARGET_CARD, devPtr, count);
    CUmemLocation card = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = TARGET_CARD};
    PASS(cuMemAdvise_v2((uintptr_t)devPtr, count, (CUmem_advise)advice, card));
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, PREFETCH_TARGET,
                                 cudaStream_t stream)
{
    tell("prefetch", TARGET_CARD, devPtr, count);
    CUmemLocation card = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = TARGET_CARD};
    PASS(cuMemPrefetchAsync_v2((uintptr_t)devPtr, count, card, 0, stream));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)kind;
    /* The kernels run at once, on the CPU, so all else must too. */
    CUresult result = cuMemcpyAsync((uintptr_t)dst, (uintptr_t)src, count, stream);
    PASS(result ? result : cuStreamSynchronize(stream));
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return cudaMemcpyAsync(dst, src, count, kind, NULL);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    cudaError_t status = cudaSuccess;
    for (size_t row = 0; !status && row < height; row++)
        status = cudaMemcpyAsync((char *)dst + row * dpitch, (const char *)src + row * spitch,
                                 width, kind, stream);
    return status;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    CUresult result = cuMemsetD8Async((uintptr_t)devPtr, (unsigned char)value, count, stream);
    PASS(result ? result : cuStreamSynchronize(stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    PASS(cuStreamCreate(pStream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    PASS(cuStreamDestroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    PASS(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)stream, (void)flags;
    PASS(cuEventSynchronize(event));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    PASS(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    PASS(cuEventDestroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    PASS(cuEventRecord(event, stream));
}
