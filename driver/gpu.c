#include "driver/gpu.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/numbers.h"

static int attribute(const struct umt_driver *cu, CUdevice device, CUdevice_attribute which)
{
    int value;
    return cu->cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

/* The first number that follows a space or starts the file; 0 if there is none. */
static unsigned first_number_in(const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    const char *word = fgets(line, sizeof line, file);
    fclose(file);
    while (word && !isdigit((unsigned char)*word)) {
        word = strchr(word, ' ');
        word = word ? word + 1 : NULL;
    }
    return word ? (unsigned)strtoul(word, NULL, 10) : 0;
}

/* The link's maximum, since an idle card trains it down. */
static void describe_link(const struct umt_driver *cu, CUdevice device, struct umt_gpu *gpu)
{
    char bus[32] = "", path[128];
    if (cu->cuDeviceGetPCIBusId(bus, sizeof bus, device) != CUDA_SUCCESS)
        return;
    for (char *c = bus; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/max_link_speed", bus);
    unsigned gigatransfers = first_number_in(path); /* 2.5, 5, 8, 16, 32, ... */
    gpu->pcie_generation = gigatransfers ? (unsigned)log2(gigatransfers) : 0;
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/max_link_width", bus);
    gpu->pcie_lanes = first_number_in(path);
}

bool umt_gpu_describe(const struct umt_driver *cu, CUdevice device, struct umt_gpu *gpu,
                      struct umt_error *err)
{
    *gpu = (struct umt_gpu){0};
    size_t bytes;
    if (!umt_driver_check(cu, cu->cuDeviceTotalMem(&bytes, device), "describe the GPU", err))
        return false;
    gpu->bytes = bytes;
    cu->cuDeviceGetName(gpu->name, sizeof gpu->name, device);
    gpu->compute_capability =
        10 * attribute(cu, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(cu, device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    gpu->driver_release = first_number_in("/proc/driver/nvidia/version");
    int node = attribute(cu, device, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
    gpu->host_numa_node = UMT_MAX(node, 0);
    gpu->coherent_link = attribute(cu, device, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
    gpu->can_page = attribute(cu, device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    gpu->drives_display = attribute(cu, device, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
    describe_link(cu, device, gpu);
    return true;
}
