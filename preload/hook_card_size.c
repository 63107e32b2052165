/* Hooks on every way to ask for the card's size and its free memory, so that all tell one story:
 * the budget, or --report-memory, but never less than what the program holds. */
#include <dlfcn.h>

#include "preload/hooks.h"
#include "preload/retired.h"

struct card_size {
    uint64_t total_bytes, used_bytes; /* a total of 0: the driver's answer stands */
};

static uint64_t reported_bytes(const struct umt_settings *settings)
{
    return settings->reported_memory_bytes ? settings->reported_memory_bytes
                                           : settings->budget_bytes;
}

/* Before the first context there is no session, and these calls do not start one. */
static struct card_size size_of(CUdevice ordinal, unsigned gpu_count)
{
    struct session *session = session_enter_if_started();
    if (!session) {
        struct umt_settings settings;
        umt_settings_import(&settings);
        umt_settings_share(&settings, gpu_count);
        return (struct card_size){reported_bytes(&settings), 0};
    }
    const struct device *device = session_find_device(session, ordinal);
    struct card_size size = {reported_bytes(&session->settings),
                             device ? device->requested_bytes : 0};
    if (!size.total_bytes && device && size.used_bytes > device->gpu.bytes)
        size.total_bytes = size.used_bytes;
    size.total_bytes = size.total_bytes ? UMT_MAX(size.total_bytes, size.used_bytes) : 0;
    session_leave(session, CUDA_SUCCESS);
    return size;
}

HOOK(mem_get_info, "cuMemGetInfo", "_v2", 3020, (size_t * free_bytes, size_t *total_bytes),
     (free_bytes, total_bytes))
{
    struct session *session = session_enter();
    if (!session)
        return real(free_bytes, total_bytes);
    CUdevice ordinal = session->context->device;
    /* Where the driver's answer stands, what the program has freed must be free to it too. */
    struct device *device = session_find_device(session, ordinal);
    if (device && !reported_bytes(&session->settings))
        retired_release_done(session, device, INT64_MAX);
    CUresult result = session_leave(session, real(free_bytes, total_bytes));
    struct card_size size = size_of(ordinal, 0);
    if (result == CUDA_SUCCESS && size.total_bytes && free_bytes)
        *free_bytes = size.total_bytes - size.used_bytes;
    if (result == CUDA_SUCCESS && size.total_bytes && total_bytes)
        *total_bytes = size.total_bytes;
    return result;
}

HOOK(total_memory, "cuDeviceTotalMem", "_v2", 3020, (size_t * bytes, CUdevice ordinal),
     (bytes, ordinal))
{
    CUresult result = real(bytes, ordinal);
    if (result != CUDA_SUCCESS)
        return result;
    int count = 1;
    __typeof__(cuDeviceGetCount) *get_count = hook_symbol(DRIVER_LIBRARY, "cuDeviceGetCount");
    get_count(&count);
    struct card_size size = size_of(ordinal, (unsigned)count);
    *bytes = size.total_bytes ? size.total_bytes : *bytes;
    return result;
}

/* ---- NVML, whose header the toolkit may lack ---- */

#define NVML_LIBRARY "libnvidia-ml.so.1"
enum { NVML_SUCCESS, NVML_LIBRARY_NOT_FOUND = 12 };

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

/* NVML numbers the cards in its own way. Negative for one that is not in use. */
static CUdevice ordinal_of(const void *card)
{
    int (*find)(const char *, void **) =
        hook_symbol(NVML_LIBRARY, "nvmlDeviceGetHandleByPciBusId_v2");
    struct session *session = find ? session_enter_if_started() : NULL;
    if (!session)
        return -1;
    CUdevice ordinal = -1;
    umt_vec_each (device, &session->devices) {
        char bus[32];
        void *found;
        if (session->cu.cuDeviceGetPCIBusId(bus, sizeof bus, (*device)->ordinal) == CUDA_SUCCESS &&
            find(bus, &found) == NVML_SUCCESS && found == card)
            ordinal = (*device)->ordinal;
    }
    session_leave(session, CUDA_SUCCESS);
    return ordinal;
}

static struct card_size size_of_card(const void *card)
{
    int (*get_count)(unsigned *) = hook_symbol(NVML_LIBRARY, "nvmlDeviceGetCount_v2");
    unsigned count = 1;
    if (get_count)
        get_count(&count);
    return size_of(ordinal_of(card), count);
}

FOREIGN_HOOK(int, nvml_memory, NVML_LIBRARY, "nvmlDeviceGetMemoryInfo",
             (void *card, struct nvml_memory *memory))
{
    __typeof__(nvml_memory) *real = hook_real(&nvml_memory_row);
    int result = real ? real(card, memory) : NVML_LIBRARY_NOT_FOUND;
    struct card_size size = size_of_card(card);
    if (result == NVML_SUCCESS && size.total_bytes)
        *memory = (struct nvml_memory){size.total_bytes, size.total_bytes - size.used_bytes,
                                       size.used_bytes};
    return result;
}

FOREIGN_HOOK(int, nvml_memory_v2, NVML_LIBRARY, "nvmlDeviceGetMemoryInfo_v2",
             (void *card, struct nvml_memory_v2 *memory))
{
    __typeof__(nvml_memory_v2) *real = hook_real(&nvml_memory_v2_row);
    int result = real ? real(card, memory) : NVML_LIBRARY_NOT_FOUND;
    struct card_size size = size_of_card(card);
    if (result == NVML_SUCCESS && size.total_bytes)
        *memory = (struct nvml_memory_v2){memory->version, size.total_bytes, 0,
                                          size.total_bytes - size.used_bytes, size.used_bytes};
    return result;
}
