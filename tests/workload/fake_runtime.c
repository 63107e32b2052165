/* The part of the CUDA runtime that the workloads' allocator uses, over the fake driver. NVIDIA's
 * runtime starts only on NVIDIA's driver. The two give their common errors the same numbers. */
#include <cuda.h>
#include <cuda_runtime_api.h>

cudaError_t cudaGetDeviceCount(int *count)
{
    CUresult status = cuInit(0);
    return (cudaError_t)(status ? status : cuDeviceGetCount(count));
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return (cudaError_t)cuDriverGetVersion(driverVersion);
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *name = "an unknown error";
    cuGetErrorName((CUresult)error, &name);
    return name;
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    CUresult status = cuDevicePrimaryCtxRetain(&context, device);
    return (cudaError_t)(status ? status : cuCtxSetCurrent(context));
}

cudaError_t cudaGetDevice(int *device)
{
    return (cudaError_t)cuCtxGetDevice(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return (cudaError_t)cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device);
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    CUdeviceptr address = 0;
    CUresult status = cuMemAlloc(&address, size);
    *devPtr = (void *)address;
    return (cudaError_t)status;
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    CUdeviceptr address = 0;
    CUresult status = cuMemAllocManaged(&address, size, flags);
    *devPtr = (void *)address;
    return (cudaError_t)status;
}

cudaError_t cudaFree(void *devPtr)
{
    return devPtr ? (cudaError_t)cuMemFree((CUdeviceptr)devPtr) : cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    (void)kind;
    CUresult status = cuMemcpyAsync((CUdeviceptr)dst, (CUdeviceptr)src, count, NULL);
    return (cudaError_t)(status ? status : cuStreamSynchronize(NULL));
}

static CUmemLocation place_of(int card)
{
    if (card == cudaCpuDeviceId)
        return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST};
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = card};
}

#if CUDART_VERSION >= 13000
#define ADVICE_TARGET struct cudaMemLocation location
#define PREFETCH_TARGET struct cudaMemLocation location, unsigned flags __attribute__((unused))
#define ADVISED_CARD (location.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : location.id)
#define PREFETCH_CARD ADVISED_CARD
#else
#define ADVICE_TARGET int device
#define PREFETCH_TARGET int dstDevice
#define ADVISED_CARD device
#define PREFETCH_CARD dstDevice
#endif

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          ADVICE_TARGET)
{
    return (cudaError_t)cuMemAdvise_v2((CUdeviceptr)devPtr, count, (CUmem_advise)advice,
                                       place_of(ADVISED_CARD));
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, PREFETCH_TARGET,
                                 cudaStream_t stream)
{
    return (cudaError_t)cuMemPrefetchAsync_v2((CUdeviceptr)devPtr, count, place_of(PREFETCH_CARD),
                                              0, stream);
}
