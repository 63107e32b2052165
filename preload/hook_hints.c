/* Hooks on a program's own managed memory, on its hints, and on its questions about them.
 *
 * Each hint is recorded. The driver hears of it unless managed memory is emulated, or a plan speaks
 * of that memory.
 */
#include "preload/cpu_touches.h"
#include "preload/emulation.h"
#include "preload/hooks.h"

struct hint {
    enum umt_hint_kind kind;
    CUdeviceptr address;
    size_t bytes;
    CUmemLocation location;
};

/* NULL unless the whole range lies in one. */
static struct emulated *emulated_range(struct session *session, CUdeviceptr address, size_t bytes)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && bytes && bytes <= allocation->address + allocation->bytes - address
               ? emulation_of(allocation)
               : NULL;
}

static bool needs_location(enum umt_hint_kind kind)
{
    return kind == UMT_HINT_PREFETCH || kind == UMT_HINT_SET_PREFERRED ||
           kind == UMT_HINT_SET_ACCESSED_BY || kind == UMT_HINT_UNSET_ACCESSED_BY;
}

/* Answers as the driver would. It accepts hints on pageable memory, of which nothing is known. */
static CUresult take_emulated(struct session *session, const struct hint *hint)
{
    int gpu_count = 0, processor = umt_processor_of(hint->location);
    session->cu.cuDeviceGetCount(&gpu_count);
    if (needs_location(hint->kind) && (processor < CU_DEVICE_CPU || processor >= gpu_count))
        return CUDA_ERROR_INVALID_DEVICE;
    struct emulated *emulated = emulated_range(session, hint->address, hint->bytes);
    if (!emulated)
        return !hint->bytes || umt_allocations_find(&session->tracker, hint->address, 1)
                   ? CUDA_ERROR_INVALID_VALUE
                   : CUDA_SUCCESS;
    if (hint->kind == UMT_HINT_PREFETCH)
        umt_own_advice_prefetch(&emulated->advice, hint->address, hint->bytes, hint->location);
    else if (hint->kind != UMT_HINT_DISCARD)
        umt_own_advice_give(&emulated->advice, hint->address, hint->bytes, (CUmem_advise)hint->kind,
                            hint->location);
    return CUDA_SUCCESS;
}

static bool plan_overrides(struct session *session, uint64_t address)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    const struct device *device =
        allocation ? session_find_device(session, allocation->device) : NULL;
    const char *name = device ? umt_policy_advised(device->heap->policy, address) : NULL;
    if (name)
        umt_tracker_warn(&session->tracker,
                         "the plan overrides the program's own advice and prefetches for %s; to "
                         "keep them, give it no rule",
                         name);
    return name && !session->settings.dry_run;
}

/* True if the driver must not hear of it; *result is then the answer. */
static bool absorb(const struct hint *hint, CUresult *result)
{
    bool absorbed = umt_managed_forbidden();
    struct session *session = session_enter_if_started();
    *result = CUDA_SUCCESS;
    if (!session)
        return absorbed;
    if (absorbed)
        *result = take_emulated(session, hint);
    absorbed |= plan_overrides(session, hint->address);
    const struct umt_allocation *allocation =
        umt_allocations_find(&session->tracker, hint->address, 1);
    if (*result == CUDA_SUCCESS && allocation && allocation->kind == UMT_MEMORY_MANAGED) {
        int processor = umt_processor_of(hint->location);
        struct umt_hint recorded = {hint->kind, hint->address, hint->bytes,
                                    UMT_MAX(processor, UMT_CPU)};
        cpu_touches_record();
        umt_timeline_add(session->tracker.timeline,
                         &(struct umt_event){UMT_EVENT_HINT, .hint = recorded});
    }
    session_leave(session, CUDA_SUCCESS);
    return absorbed;
}

static bool absorb_advice(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                          CUmemLocation location, CUresult *result)
{
    *result = CUDA_ERROR_INVALID_VALUE;
    if (advice < CU_MEM_ADVISE_SET_READ_MOSTLY || advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        return umt_managed_forbidden();
    return absorb(&(struct hint){(enum umt_hint_kind)advice, address, bytes, location}, result);
}

static void say_what_is_left_to_the_driver(struct session *session)
{
    const struct umt_settings *settings = &session->settings;
    if (umt_backend_traits(settings->backend)->has_hard_budget &&
        (settings->budget_bytes || session->plan.rules.count))
        umt_tracker_warn(&session->tracker,
                         "the %s back end leaves the program's own managed memory to the driver, "
                         "outside the budget and the plan; --backend managed covers it",
                         umt_backend_name(settings->backend));
    if (session->tracker.probes && !settings->faults)
        umt_tracker_warn(&session->tracker,
                         "the CPU's touches of real managed memory cannot be recorded; for "
                         "predictions that include them, record with UMTUNE_NO_MANAGED=1");
}

HOOK(alloc_managed, "cuMemAllocManaged", "", 6000,
     (CUdeviceptr * address, size_t bytes, unsigned flags), (address, bytes, flags))
{
    if (!address || !bytes || (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST))
        return CUDA_ERROR_INVALID_VALUE;
    struct session *session = session_enter();
    if (umt_managed_forbidden())
        return session ? session_leave(session, emulation_allocate(session, address, bytes))
                       : CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = real(address, bytes, flags);
    if (!session)
        return result;
    if (result == CUDA_SUCCESS) {
        say_what_is_left_to_the_driver(session);
        memory_track_here(session, (struct umt_allocation){.address = *address,
                                                           .bytes = bytes,
                                                           .kind = UMT_MEMORY_MANAGED});
    }
    return session_leave(session, result);
}

HOOK(advise, "cuMemAdvise", "", 8000,
     (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device),
     (address, bytes, advice, device))
{
    CUresult result;
    return absorb_advice(address, bytes, advice, umt_location_of(device), &result)
               ? result
               : real(address, bytes, advice, device);
}

HOOK(advise_v2, "cuMemAdvise", "_v2", 12020,
     (CUdeviceptr address, size_t bytes, CUmem_advise advice, CUmemLocation location),
     (address, bytes, advice, location))
{
    CUresult result;
    return absorb_advice(address, bytes, advice, location, &result)
               ? result
               : real(address, bytes, advice, location);
}

STREAM_HOOK(prefetch, "cuMemPrefetchAsync", "", "_ptsz", 8000,
            (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
            (address, bytes, device, stream))
{
    CUresult result;
    struct hint hint = {UMT_HINT_PREFETCH, address, bytes, umt_location_of(device)};
    return absorb(&hint, &result) ? result : real(address, bytes, device, stream);
}

STREAM_HOOK(prefetch_v2, "cuMemPrefetchAsync", "_v2", "_ptsz", 12020,
            (CUdeviceptr address, size_t bytes, CUmemLocation location, unsigned flags,
             CUstream stream),
            (address, bytes, location, flags, stream))
{
    CUresult result;
    struct hint hint = {UMT_HINT_PREFETCH, address, bytes, location};
    return absorb(&hint, &result) ? result : real(address, bytes, location, flags, stream);
}

/* ---- The batches of CUDA 13 ---- */

typedef CUresult prefetch_batch_function(CUdeviceptr *, size_t *, size_t, CUmemLocation *, size_t *,
                                         size_t, unsigned long long, CUstream);
typedef CUresult discard_batch_function(CUdeviceptr *, size_t *, size_t, unsigned long long,
                                        CUstream);

struct batch {
    CUdeviceptr *addresses;
    size_t *sizes, count;
    CUmemLocation *locations; /* each holds from its index in `starts` to the next one */
    size_t *starts, location_count;
    unsigned long long flags;
    CUstream stream;
    bool discards;
    prefetch_batch_function *prefetch; /* one of these two is the driver's function */
    discard_batch_function *discard;
};

static bool is_well_formed(const struct batch *batch)
{
    if (!batch->addresses || !batch->sizes || !batch->count)
        return false;
    if (batch->discard)
        return true;
    if (!batch->locations || !batch->starts || !batch->location_count || batch->starts[0])
        return false;
    for (size_t i = 1; i < batch->location_count; i++)
        if (batch->starts[i] <= batch->starts[i - 1] || batch->starts[i] >= batch->count)
            return false;
    return true;
}

static CUresult pass_on(const struct batch *batch)
{
    if (batch->discard)
        return batch->discard(batch->addresses, batch->sizes, batch->count, batch->flags,
                              batch->stream);
    return batch->prefetch(batch->addresses, batch->sizes, batch->count, batch->locations,
                           batch->starts, batch->location_count, batch->flags, batch->stream);
}

/* Adds to `rest`, with a location each, the entries that are the driver's. */
static CUresult sift(const struct batch *batch, struct batch *rest)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0, next = 0; i < batch->count && result == CUDA_SUCCESS; i++) {
        next += next < batch->location_count && batch->starts[next] == i;
        struct hint hint = {UMT_HINT_DISCARD, batch->addresses[i], batch->sizes[i],
                            next ? batch->locations[next - 1] : umt_location_of(CU_DEVICE_CPU)};
        bool absorbed = batch->discards && absorb(&hint, &result);
        hint.kind = UMT_HINT_PREFETCH;
        if (batch->prefetch ? absorb(&hint, &result) : absorbed)
            continue;
        rest->addresses[rest->count] = hint.address;
        rest->sizes[rest->count] = hint.bytes;
        rest->locations[rest->count] = hint.location;
        rest->starts[rest->count] = rest->count;
        rest->location_count = ++rest->count;
    }
    return result;
}

static CUresult submit(const struct batch *batch)
{
    if (!is_well_formed(batch))
        return CUDA_ERROR_INVALID_VALUE;
    struct batch rest = *batch;
    rest.count = 0;
    rest.addresses = umt_calloc(batch->count, sizeof *rest.addresses);
    rest.sizes = umt_calloc(batch->count, sizeof *rest.sizes);
    rest.locations = umt_calloc(batch->count, sizeof *rest.locations);
    rest.starts = umt_calloc(batch->count, sizeof *rest.starts);
    CUresult result = sift(batch, &rest);
    if (result == CUDA_SUCCESS && rest.count)
        result = pass_on(rest.count == batch->count ? batch : &rest);
    free(rest.addresses);
    free(rest.sizes);
    free(rest.locations);
    free(rest.starts);
    return result;
}

#define PREFETCH_BATCH_HOOK(id, name, discards)                                                    \
    STREAM_HOOK(id, name, "", "_ptsz", 13000,                                                      \
                (CUdeviceptr * addresses, size_t * sizes, size_t count, CUmemLocation * locations, \
                 size_t * starts, size_t location_count, unsigned long long flags,                 \
                 CUstream stream),                                                                 \
                (addresses, sizes, count, locations, starts, location_count, flags, stream))       \
    {                                                                                              \
        return submit(&(struct batch){addresses, sizes, count, locations, starts, location_count,  \
                                      flags, stream, discards, .prefetch = real});                 \
    }

PREFETCH_BATCH_HOOK(prefetch_batch, "cuMemPrefetchBatchAsync", false)
PREFETCH_BATCH_HOOK(renew_batch, "cuMemDiscardAndPrefetchBatchAsync", true)

STREAM_HOOK(discard_batch, "cuMemDiscardBatchAsync", "", "_ptsz", 13000,
            (CUdeviceptr * addresses, size_t *sizes, size_t count, unsigned long long flags,
             CUstream stream),
            (addresses, sizes, count, flags, stream))
{
    return submit(&(struct batch){addresses, sizes, count, .flags = flags, .stream = stream,
                                  .discards = true, .discard = real});
}

/* ---- Calls that the driver would refuse for emulated memory ---- */

/* Both sides reach it from any stream. Attaching pageable memory would page it. */
STREAM_HOOK(attach, "cuStreamAttachMemAsync", "", "_ptsz", 6000,
            (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags),
            (stream, address, bytes, flags))
{
    return umt_managed_forbidden() ? CUDA_SUCCESS : real(stream, address, bytes, flags);
}

static CUresult answer_emulated(void *answer, size_t answer_bytes, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes)
{
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    struct session *session = session_enter_if_started();
    if (!session)
        return result;
    const struct emulated *emulated = emulated_range(session, address, bytes);
    if (emulated)
        result = umt_own_advice_query(&emulated->advice, address, bytes, attribute, answer,
                                      answer_bytes);
    return session_leave(session, result);
}

HOOK(range_attribute, "cuMemRangeGetAttribute", "", 8000,
     (void *answer, size_t answer_bytes, CUmem_range_attribute attribute, CUdeviceptr address,
      size_t bytes),
     (answer, answer_bytes, attribute, address, bytes))
{
    return (umt_managed_forbidden() ? answer_emulated : real)(answer, answer_bytes, attribute,
                                                              address, bytes);
}

HOOK(range_attributes, "cuMemRangeGetAttributes", "", 8000,
     (void **answers, size_t *answer_bytes, CUmem_range_attribute *attributes, size_t count,
      CUdeviceptr address, size_t bytes),
     (answers, answer_bytes, attributes, count, address, bytes))
{
    if (!umt_managed_forbidden())
        return real(answers, answer_bytes, attributes, count, address, bytes);
    CUresult result =
        answers && answer_bytes && attributes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = answer_emulated(answers[i], answer_bytes[i], attributes[i], address, bytes);
    return result;
}
