#include "hints/managed.h"

#include <inttypes.h>

#include "plans/settings.h"

#define NAMED(advice) advice, #advice

static const struct {
    CUmem_advise advice;
    const char *name;
} driver_advice[] = {
    [UMT_ADVICE_PREFER_HOST] = {NAMED(CU_MEM_ADVISE_SET_PREFERRED_LOCATION)},
    [UMT_ADVICE_PREFER_GPU] = {NAMED(CU_MEM_ADVISE_SET_PREFERRED_LOCATION)},
    [UMT_ADVICE_ACCESSED_BY_GPU] = {NAMED(CU_MEM_ADVISE_SET_ACCESSED_BY)},
    [UMT_ADVICE_READ_MOSTLY] = {NAMED(CU_MEM_ADVISE_SET_READ_MOSTLY)},
};

struct occasion {
    struct umt_managed *managed;
    CUstream stream;
};

bool umt_managed_check(const struct umt_driver *cu, CUdevice device, struct umt_error *err)
{
    int can_page = 0;
    cu->cuDeviceGetAttribute(&can_page, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
    return can_page || umt_fail(err, "this machine cannot page Unified Memory on demand "
                                     "(concurrentManagedAccess is 0, as under WSL); use "
                                     "--backend pinned");
}

static void print_call(const struct occasion *occasion, const struct umt_advice *advice)
{
    bool is_prefetch = advice->kind == UMT_ADVICE_PREFETCH;
    char place[32] = "host";
    if (advice->kind != UMT_ADVICE_PREFER_HOST)
        snprintf(place, sizeof place, "GPU %d", occasion->managed->device);
    fprintf(occasion->managed->dry_run,
            "umtune: dry run: %s(%s + %" PRIu64 ", %" PRIu64 ", %s%s%s) [group %s, policy %s]\n",
            is_prefetch ? "cuMemPrefetchAsync_v2" : "cuMemAdvise_v2", advice->subject->name,
            advice->offset, advice->bytes, is_prefetch ? "" : driver_advice[advice->kind].name,
            is_prefetch ? "" : ", ", place, advice->subject->group,
            umt_policy_name(advice->policy));
}

static CUresult make_call(const struct occasion *occasion, const struct umt_advice *advice)
{
    const struct umt_driver *cu = occasion->managed->cu;
    CUdeviceptr start = advice->address + advice->offset;
    CUmemLocation place = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = occasion->managed->device};
    if (advice->kind == UMT_ADVICE_PREFER_HOST)
        place = (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST};
    if (advice->kind == UMT_ADVICE_PREFETCH)
        return cu->cuMemPrefetchAsync_v2(start, advice->bytes, place, 0, occasion->stream);
    return cu->cuMemAdvise_v2(start, advice->bytes, driver_advice[advice->kind].advice, place);
}

static void follow(void *receiver, const struct umt_advice *advice)
{
    const struct occasion *occasion = receiver;
    struct umt_managed *managed = occasion->managed;
    if (managed->dry_run) {
        print_call(occasion, advice);
        return;
    }
    CUresult result = make_call(occasion, advice);
    if (result == CUDA_SUCCESS || managed->has_warned)
        return;
    struct umt_error warning;
    umt_error_set(&warning,
                  "the driver refused policy %s for %s (%s), so the plan holds only in part; "
                  "results are unchanged, and 'umtune doctor' says what works here",
                  umt_policy_name(advice->policy), advice->subject->name,
                  umt_driver_error_name(managed->cu, result));
    managed->warn(managed->listener, warning.message);
    managed->has_warned = true;
}

CUresult umt_managed_allocate(const struct umt_managed *managed, CUdeviceptr *address, size_t bytes)
{
    return umt_managed_locked()
               ? CUDA_ERROR_NOT_PERMITTED
               : managed->cu->cuMemAllocManaged(address, bytes, CU_MEM_ATTACH_GLOBAL);
}

void umt_managed_allocated(struct umt_managed *managed, const struct umt_subject *subject,
                           uint64_t address)
{
    struct occasion occasion = {managed, NULL};
    umt_adviser_allocate(managed->adviser, subject, address, follow, &occasion);
}

void umt_managed_launching(struct umt_managed *managed, const char *kernel, const uint64_t *pointed,
                           size_t pointed_count, CUstream stream)
{
    struct occasion occasion = {managed, stream};
    umt_adviser_launch(managed->adviser, kernel, pointed, pointed_count, follow, &occasion);
}
