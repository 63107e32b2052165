#include "preload/devices.h"

#include <unistd.h>

#include "hints/backends.h"
#include "preload/blocks.h"
#include "support/size.h"

enum { CUDA_MALLOC_ALIGNMENT = 512 };
/* Left free beside the budget, for modules that load later and for the probes' counters. */
#define BALLAST_SLACK_BYTES (32 * UMT_MIB)
/* Modules, thread stacks and umtune's counters take device memory as the program goes on. */
#define MAX_HEADROOM_BYTES (512 * UMT_MIB)

static bool is_current(const struct session *session, const struct device *device)
{
    return session->context && session->context->device == device->ordinal;
}

static void take_ballast(struct session *session, struct device *device)
{
    uint64_t leave = session->settings.budget_bytes * UMT_MAX(session->settings.ranks_per_gpu, 1);
    bool has_hard_budget = umt_backend_traits(session->settings.backend)->has_hard_budget;
    if (has_hard_budget)
        leave +=
            BALLAST_SLACK_BYTES + (session->tracker.probes ? session->plan.peak_bytes / 100 : 0);
    struct umt_error err;
    size_t free_bytes = 0, total_bytes;
    session->cu.cuMemGetInfo(&free_bytes, &total_bytes);
    device->ballast_context = session_owner(session, session->context->handle);
    device->ballast = umt_ballast_take(&session->cu, leave, device->gpu.drives_display, &err);
    if (!device->ballast)
        umt_tracker_warn(&session->tracker, "%s; the program runs without ballast", err.message);
    else if (free_bytes < leave && !has_hard_budget)
        umt_tracker_warn(&session->tracker,
                         "only %s of the GPU is free, so the budget of %s is not reached",
                         umt_size_label(free_bytes).text, umt_size_label(leave).text);
    session->ballast_bytes = UMT_MAX(session->ballast_bytes, umt_ballast_bytes(device->ballast));
}

/* This process's share of what is free, less room for the driver to grow if the budget is hard. */
static uint64_t default_budget(const struct session *session, const struct device *device)
{
    const struct umt_driver *cu = &session->cu;
    CUcontext context = is_current(session, device) ? session->context->handle
                                                    : session_primary(session, device->ordinal);
    /* Only a context can tell what is free, and the first will take about a GiB. */
    size_t bytes = device->gpu.bytes - UMT_MIN(device->gpu.bytes / 8, UMT_GIB), total_bytes;
    if (context && cu->cuCtxPushCurrent(context) == CUDA_SUCCESS) {
        cu->cuMemGetInfo(&bytes, &total_bytes);
        cu->cuCtxPopCurrent(&context);
    }
    if (umt_backend_traits(session->settings.backend)->has_hard_budget)
        bytes = umt_round_down(bytes - UMT_MIN(bytes / 16, MAX_HEADROOM_BYTES), UMT_BLOCK_BYTES);
    return bytes / UMT_MAX(session->settings.ranks_per_gpu, 1);
}

static void warn(void *session, const char *message)
{
    umt_tracker_warn(&((struct session *)session)->tracker, "%s", message);
}

/* It is asked at a quiet point, when the last use of whatever was freed has ended. */
static bool is_dead(void *listener, CUdeviceptr address, uint64_t bytes)
{
    const struct session *session = listener;
    umt_vec_each (retired, &session->retired)
        if (retired->object && address - retired->buffer->address < retired->buffer->bytes)
            return true;
    return blocks_are_dead(address, bytes);
}

/* 0 if unknown. A lane of PCIe 3 delivers about 0.8 GB/s, and each generation doubles that. */
static double link_rate(const struct umt_gpu *gpu)
{
    return gpu->coherent_link ? 0 : 0.1e9 * gpu->pcie_lanes * (1U << gpu->pcie_generation);
}

static struct device *open_device(struct session *session, CUdevice ordinal)
{
    const struct umt_settings *settings = &session->settings;
    struct device *device = umt_calloc(1, sizeof *device);
    device->ordinal = ordinal;
    umt_gpu_describe(&session->cu, ordinal, &device->gpu, NULL);
    /* Counts are by page, so under probes no two allocations share one. */
    bool probes = session->tracker.probes;
    device->heap = umt_heap_create(&(struct umt_heap_options){
        .ops = umt_backend_ops(settings->backend),
        .policy = {&session->plan, settings->backend,
                   settings->budget_bytes ? settings->budget_bytes
                                          : default_budget(session, device),
                   probes ? UMT_PAGE_BYTES : CUDA_MALLOC_ALIGNMENT, link_rate(&device->gpu)},
        .source = {&session->cu, &session->host, ordinal, .numa_node = device->gpu.host_numa_node},
        .is_budget_given = settings->budget_bytes,
        .page_bytes = probes ? UMT_PAGE_BYTES : (uint64_t)sysconf(_SC_PAGESIZE),
        .dry_run = settings->dry_run ? stderr : NULL,
        .listener = session,
        .warn = warn,
        .is_dead = is_dead,
    });
    umt_vec_push(&session->devices, device);
    return device;
}

struct device *devices_get(struct session *session, CUdevice ordinal)
{
    const struct umt_settings *settings = &session->settings;
    struct device *device = session_find_device(session, ordinal);
    if (!device)
        device = open_device(session, ordinal);
    if (settings->ballast && settings->budget_bytes && !settings->dry_run &&
        !device->ballast_context && is_current(session, device))
        take_ballast(session, device);
    return device;
}
