/* The `managed` back end: cudaMalloc gives Unified Memory, and the policy's advice and prefetches
 * go to the driver. A dry run takes plain memory, and prints the calls.
 *
 * Only the driver's _v2 calls are used, whose signatures are the same for every runtime. A call
 * that fails is warned of, and changes nothing but speed. */
#include "hints/managed.h"

#include <inttypes.h>

#include "hints/heap.h"
#include "hints/own_advice.h"
#include "plans/settings.h"
#include "support/text.h"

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

bool umt_managed_check(const struct umt_driver *cu, CUdevice device, struct umt_error *err)
{
    int can_page = 0;
    cu->cuDeviceGetAttribute(&can_page, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, device);
    return can_page || umt_fail(err, "this machine cannot page Unified Memory on demand "
                                     "(concurrentManagedAccess is 0, as under WSL); use "
                                     "--backend pinned");
}

static CUmemLocation location(const struct umt_heap *heap, bool on_device)
{
    return umt_location_of(on_device ? heap->options.source.device : CU_DEVICE_CPU);
}

static void print_advice(const struct umt_heap *heap, const struct umt_advice *advice)
{
    bool is_prefetch = advice->kind == UMT_ADVICE_PREFETCH;
    char place[32] = "host";
    if (advice->kind != UMT_ADVICE_PREFER_HOST)
        snprintf(place, sizeof place, "GPU %d", heap->options.source.device);
    fprintf(heap->options.dry_run,
            "umtune: dry run: %s(%s + %" PRIu64 ", %" PRIu64 ", %s%s%s) [group %s, policy %s]\n",
            is_prefetch ? "cuMemPrefetchAsync_v2" : "cuMemAdvise_v2", advice->subject->name,
            advice->offset, advice->bytes, is_prefetch ? "" : driver_advice[advice->kind].name,
            is_prefetch ? "" : ", ", place, advice->subject->group,
            umt_policy_name(advice->policy));
}

static void print_move(const struct umt_heap *heap, const struct umt_action *move)
{
    fprintf(heap->options.dry_run,
            "umtune: dry run: cuMemPrefetchAsync_v2(%s + %" PRIu64 ", %" PRIu64 ", %s) [reuse]\n",
            move->name, move->offset, move->bytes, move->on_device ? "GPU" : "host");
}

static umt_actions take_hints(const struct umt_heap *heap)
{
    umt_actions hints = {0};
    umt_vec_each (action, &heap->actions) {
        if (action->type != UMT_DO_MOVE && action->type != UMT_DO_ADVISE)
            continue;
        if (!heap->options.dry_run)
            umt_vec_push(&hints, *action);
        else if (action->type == UMT_DO_MOVE)
            print_move(heap, action);
        else
            print_advice(heap, &action->advice);
    }
    return hints;
}

static CUresult give_advice(const struct umt_heap *heap, const struct umt_advice *advice,
                            CUstream stream)
{
    const struct umt_driver *cu = heap->options.source.cu;
    CUdeviceptr start = advice->address + advice->offset;
    CUmemLocation place = location(heap, advice->kind != UMT_ADVICE_PREFER_HOST);
    return advice->kind == UMT_ADVICE_PREFETCH
               ? cu->cuMemPrefetchAsync_v2(start, advice->bytes, place, 0, stream)
               : cu->cuMemAdvise_v2(start, advice->bytes, driver_advice[advice->kind].advice,
                                    place);
}

static char *give_hints(const struct umt_heap *heap, const umt_actions *hints, CUstream stream)
{
    CUresult refusal = CUDA_SUCCESS;
    umt_vec_each (hint, hints) {
        CUresult result = CUDA_SUCCESS;
        if (hint->type == UMT_DO_ADVISE)
            result = give_advice(heap, &hint->advice, stream);
        else /* another thread may have freed it since */
            heap->options.source.cu->cuMemPrefetchAsync_v2(
                hint->address + hint->offset, hint->bytes, location(heap, hint->on_device), 0,
                stream);
        refusal = refusal ? refusal : result;
    }
    return refusal ? umt_format("the driver refused advice (%s), so the plan holds only in part; "
                                "results are unchanged, and 'umtune doctor' says what works here",
                                umt_driver_error_name(heap->options.source.cu, refusal))
                   : NULL;
}

static void adopt(struct umt_heap *heap, const struct umt_subject *subject,
                  const struct umt_buffer *buffer)
{
    umt_heap_step(heap, (struct umt_policy_event){UMT_ON_ALLOCATE, buffer->number, subject,
                                                  .address = buffer->address});
    umt_actions hints = take_hints(heap); /* none is a prefetch yet, so none blocks */
    char *warning = give_hints(heap, &hints, NULL);
    if (warning)
        heap->options.warn(heap->options.listener, warning);
    free(warning);
    umt_vec_free(&hints);
}

static bool leaves_to_driver(const struct umt_heap *heap, enum umt_request_kind kind,
                             uint64_t bytes)
{
    (void)heap, (void)bytes;
    return kind == UMT_REQUEST_HANDLE;
}

CUresult umt_managed_allocate(const struct umt_driver *cu, CUdeviceptr *address, size_t bytes)
{
    return umt_managed_forbidden() ? CUDA_ERROR_NOT_PERMITTED
                                   : cu->cuMemAllocManaged(address, bytes, CU_MEM_ATTACH_GLOBAL);
}

static bool allocate(struct umt_heap *heap, enum umt_request_kind kind,
                     const struct umt_subject *subject, struct umt_buffer *buffer,
                     struct umt_error *err)
{
    (void)kind;
    const struct umt_driver *cu = heap->options.source.cu;
    /* CUDA IPC cannot export managed memory. */
    if (umt_plan_exports(heap->options.policy.plan, subject->name))
        return umt_heap_take_plain(heap, buffer, err);
    uint64_t bytes = umt_round_up(subject->bytes, heap->options.page_bytes);
    CUresult result = heap->options.dry_run ? cu->cuMemAlloc(&buffer->address, bytes)
                                            : umt_managed_allocate(cu, &buffer->address, bytes);
    if (!umt_driver_check(cu, result, "take memory", err))
        return false;
    buffer->kind = heap->options.dry_run ? UMT_BUFFER_PLAIN : UMT_BUFFER_MANAGED;
    adopt(heap, subject, buffer);
    return true;
}

const struct umt_backend_ops umt_managed_ops = {
    umt_managed_check, leaves_to_driver, allocate, adopt, take_hints, give_hints};
