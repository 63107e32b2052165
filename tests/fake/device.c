/* Cards. */
#include <stdio.h>
#include <sys/resource.h>

#include "tests/fake/fake.h"

enum { HOST_NUMA_MAPPING_SUPPORTED = 141 }; /* an attribute that CUDA 12.8 lacks */

static _Atomic bool initialised;

uint64_t fake_card_bytes(void)
{
    return fake_setting("FAKE_GPU_BYTES", UMT_GIB);
}

CUresult fake_check_device(CUdevice device)
{
    if (!initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && (uint64_t)device < fake_setting("FAKE_GPUS", 1)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned Flags)
{
    fake_log("cuInit");
    struct rlimit files; /* each allocation takes one */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    initialised = fake_setting("FAKE_GPUS", 1) > 0;
    return Flags ? CUDA_ERROR_INVALID_VALUE : initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = (int)fake_setting("FAKE_CUDA", CUDA_VERSION);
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
        NAMED(CUDA_ERROR_INVALID_CONTEXT)
        NAMED(CUDA_ERROR_INVALID_HANDLE)
        NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED)
        NAMED(CUDA_ERROR_NOT_READY)
        NAMED(CUDA_ERROR_ILLEGAL_ADDRESS)
        NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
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
    return fake_check_device(ordinal);
}

CUresult cuDeviceGetCount(int *count)
{
    *count = (int)fake_setting("FAKE_GPUS", 1);
    return fake_check_device(0);
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, len, "Fake GPU");
    return fake_check_device(dev);
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    snprintf(pciBusId, len, "ffff:ff:%02x.0", dev);
    return fake_check_device(dev);
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    *bytes = fake_card_bytes();
    return fake_check_device(dev);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    switch ((int)attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = (int)fake_setting("FAKE_SM", 90) / 10;
        break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = (int)fake_setting("FAKE_SM", 90) % 10;
        break;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        *pi = !fake_quirk("no-mapping");
        break;
    case HOST_NUMA_MAPPING_SUPPORTED:
        *pi = !fake_quirk("no-mapping") && !fake_quirk("no-host-numa");
        break;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        *pi = 0;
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
    return fake_check_device(dev);
}
