/* driver.h: the CUDA driver, opened at run time, as one table of functions.
 *
 * Nothing links the driver, so every command starts without one, and tests can put a fake in its
 * place. Members carry cuda.h's names, so its macros pick the same version in the table and in the
 * call. A function that the driver lacks returns CUDA_ERROR_NOT_SUPPORTED. */
#pragma once

#include <cuda.h>

#include "support/error.h"

UMT_BEGIN_C

#define UMT_DRIVER_FUNCTIONS(X)               \
    X(cuCtxGetCurrent)                        \
    X(cuCtxGetDevice)                         \
    X(cuCtxPopCurrent)                        \
    X(cuCtxPushCurrent)                       \
    X(cuCtxRecordEvent)                       \
    X(cuCtxSetCurrent)                        \
    X(cuCtxSynchronize)                       \
    X(cuDeviceCanAccessPeer)                  \
    X(cuDeviceGet)                            \
    X(cuDeviceGetAttribute)                   \
    X(cuDeviceGetCount)                       \
    X(cuDeviceGetMemPool)                     \
    X(cuDeviceGetName)                        \
    X(cuDeviceGetPCIBusId)                    \
    X(cuDeviceGraphMemTrim)                   \
    X(cuDevicePrimaryCtxGetState)             \
    X(cuDevicePrimaryCtxRelease)              \
    X(cuDevicePrimaryCtxRetain)               \
    X(cuDeviceTotalMem)                       \
    X(cuDriverGetVersion)                     \
    X(cuEventCreate)                          \
    X(cuEventDestroy)                         \
    X(cuEventElapsedTime)                     \
    X(cuEventQuery)                           \
    X(cuEventRecord)                          \
    X(cuEventSynchronize)                     \
    X(cuFuncGetAttribute)                     \
    X(cuFuncGetModule)                        \
    X(cuFuncGetName)                          \
    X(cuFuncGetParamInfo)                     \
    X(cuFuncLoad)                             \
    X(cuFuncSetAttribute)                     \
    X(cuGetErrorName)                         \
    X(cuGraphAddDependencies_v2)              \
    X(cuGraphAddKernelNode)                   \
    X(cuGraphChildGraphNodeGetGraph)          \
    X(cuGraphDestroyNode)                     \
    X(cuGraphExecDestroy)                     \
    X(cuGraphExecKernelNodeSetParams)         \
    X(cuGraphGetNodes)                        \
    X(cuGraphInstantiateWithFlags)            \
    X(cuGraphKernelNodeGetAttribute)          \
    X(cuGraphKernelNodeGetParams)             \
    X(cuGraphKernelNodeSetParams)             \
    X(cuGraphMemAllocNodeGetParams)           \
    X(cuGraphMemFreeNodeGetParams)            \
    X(cuGraphMemcpyNodeGetParams)             \
    X(cuGraphMemcpyNodeSetParams)             \
    X(cuGraphMemsetNodeGetParams)             \
    X(cuGraphMemsetNodeSetParams)             \
    X(cuGraphNodeGetDependentNodes_v2)        \
    X(cuGraphNodeGetType)                     \
    X(cuInit)                                 \
    X(cuKernelGetFunction)                    \
    X(cuKernelGetLibrary)                     \
    X(cuKernelGetName)                        \
    X(cuLaunchKernel)                         \
    X(cuLaunchKernelEx)                       \
    X(cuLibraryGetModule)                     \
    X(cuLibraryLoadData)                      \
    X(cuLibraryUnload)                        \
    X(cuMemAddressFree)                       \
    X(cuMemAddressReserve)                    \
    X(cuMemAdvise_v2)                         \
    X(cuMemAlloc)                             \
    X(cuMemAllocAsync)                        \
    X(cuMemAllocFromPoolAsync)                \
    X(cuMemAllocManaged)                      \
    X(cuMemCreate)                            \
    X(cuMemExportToShareableHandle)           \
    X(cuMemFree)                              \
    X(cuMemFreeHost)                          \
    X(cuMemGetAllocationPropertiesFromHandle) \
    X(cuMemGetInfo)                           \
    X(cuMemHostAlloc)                         \
    X(cuMemHostGetDevicePointer)              \
    X(cuMemHostRegister)                      \
    X(cuMemHostUnregister)                    \
    X(cuMemImportFromShareableHandle)         \
    X(cuMemMap)                               \
    X(cuMemPrefetchAsync_v2)                  \
    X(cuMemRelease)                           \
    X(cuMemSetAccess)                         \
    X(cuMemUnmap)                             \
    X(cuMemcpyAsync)                          \
    X(cuMemcpyDtoH)                           \
    X(cuMemcpyHtoD)                           \
    X(cuMemcpyHtoDAsync)                      \
    X(cuMemsetD16Async)                       \
    X(cuMemsetD32Async)                       \
    X(cuMemsetD8Async)                        \
    X(cuModuleGetFunction)                    \
    X(cuModuleGetGlobal)                      \
    X(cuModuleLoadData)                       \
    X(cuModuleLoadDataEx)                     \
    X(cuModuleUnload)                         \
    X(cuStreamCreate)                         \
    X(cuStreamDestroy)                        \
    X(cuStreamGetCtx)                         \
    X(cuStreamGetId)                          \
    X(cuStreamIsCapturing)                    \
    X(cuStreamQuery)                          \
    X(cuStreamSynchronize)                    \
    X(cuStreamWaitEvent)                      \
    X(cuThreadExchangeStreamCaptureMode)

struct umt_driver {
    void *library;
#define UMT_AS_MEMBER(name) __typeof__(name) *name;
    UMT_DRIVER_FUNCTIONS(UMT_AS_MEMBER)
#undef UMT_AS_MEMBER
};

typedef void *umt_symbol_finder(void *library, const char *name);

/* Opens libcuda.so.1 for good, and initialises nothing. `find` may be NULL, for dlsym. */
bool umt_driver_open(struct umt_driver *cu, umt_symbol_finder *find, struct umt_error *err);
/* Also initialises it, and fails with the cure if there is no GPU. For commands. */
bool umt_driver_start(struct umt_driver *cu, struct umt_error *err);

const char *umt_driver_error_name(const struct umt_driver *cu, CUresult result);
/* True on success; else the message is "cannot <doing>: <the error's name>". */
bool umt_driver_check(const struct umt_driver *cu, CUresult result, const char *doing,
                      struct umt_error *err);

UMT_END_C
