/* Hooks on a program's own advice, prefetches and discards, and on its questions about them.
 *
 * Each is recorded. The driver hears of it unless the lock is on, or a plan speaks of that memory.
 */
#include "preload/hooks.h"
#include "preload/promotion.h"
#include "preload/unified.h"

struct hint {
    enum umt_hint_kind kind;
    CUdeviceptr address;
    size_t bytes;
    CUmemLocation location;
};

/* NULL unless the whole range lies in one. */
static struct stand_in *stand_in_for(struct session *session, CUdeviceptr address, size_t bytes)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && allocation->source == SOURCE_STAND_IN && bytes &&
                   bytes <= allocation->address + allocation->bytes - address
               ? allocation->backing
               : NULL;
}

static bool needs_location(enum umt_hint_kind kind)
{
    return kind == UMT_HINT_PREFETCH || kind == UMT_HINT_SET_PREFERRED ||
           kind == UMT_HINT_SET_ACCESSED_BY || kind == UMT_HINT_UNSET_ACCESSED_BY;
}

/* Answers as the driver would. It accepts hints on pageable memory, of which nothing is known. */
static CUresult take_under_lock(struct session *session, const struct hint *hint)
{
    int gpu_count = 0, processor = umt_processor_of(hint->location);
    session->cu.cuDeviceGetCount(&gpu_count);
    if (needs_location(hint->kind) && (processor < CU_DEVICE_CPU || processor >= gpu_count))
        return CUDA_ERROR_INVALID_DEVICE;
    struct stand_in *stand_in = stand_in_for(session, hint->address, hint->bytes);
    if (!stand_in)
        return !hint->bytes || umt_allocations_find(&session->tracker, hint->address, 1)
                   ? CUDA_ERROR_INVALID_VALUE
                   : CUDA_SUCCESS;
    if (hint->kind == UMT_HINT_PREFETCH)
        umt_own_advice_prefetch(&stand_in->advice, hint->address, hint->bytes, hint->location);
    else if (hint->kind != UMT_HINT_DISCARD)
        umt_own_advice_give(&stand_in->advice, hint->address, hint->bytes, (CUmem_advise)hint->kind,
                            hint->location);
    return CUDA_SUCCESS;
}

/* True if the driver must not hear of it; *result is then the answer. */
static bool absorb(const struct hint *hint, CUresult *result)
{
    bool absorbed = umt_managed_locked();
    struct session *session = session_enter_if_started();
    *result = CUDA_SUCCESS;
    if (!session)
        return absorbed;
    if (absorbed)
        *result = take_under_lock(session, hint);
    absorbed |= promotion_overrides(session, hint->address);
    const struct umt_allocation *allocation =
        umt_allocations_find(&session->tracker, hint->address, 1);
    if (*result == CUDA_SUCCESS && allocation && allocation->kind == UMT_MEMORY_MANAGED) {
        int processor = umt_processor_of(hint->location);
        struct umt_hint recorded = {hint->kind, hint->address, hint->bytes,
                                    UMT_MAX(processor, UMT_CPU)};
        unified_record_cpu_touches();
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
        return umt_managed_locked();
    return absorb(&(struct hint){(enum umt_hint_kind)advice, address, bytes, location}, result);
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

/* ---- Calls that the driver would refuse for a stand-in ---- */

/* Both sides reach a stand-in from any stream. Attaching pageable memory would page it. */
STREAM_HOOK(attach, "cuStreamAttachMemAsync", "", "_ptsz", 6000,
            (CUstream stream, CUdeviceptr address, size_t bytes, unsigned flags),
            (stream, address, bytes, flags))
{
    return umt_managed_locked() ? CUDA_SUCCESS : real(stream, address, bytes, flags);
}

static CUresult answer_under_lock(void *answer, size_t answer_bytes,
                                  CUmem_range_attribute attribute, CUdeviceptr address,
                                  size_t bytes)
{
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    struct session *session = session_enter_if_started();
    if (!session)
        return result;
    const struct stand_in *stand_in = stand_in_for(session, address, bytes);
    if (stand_in)
        result = umt_own_advice_query(&stand_in->advice, address, bytes, attribute, answer,
                                      answer_bytes);
    return session_leave(session, result);
}

HOOK(range_attribute, "cuMemRangeGetAttribute", "", 8000,
     (void *answer, size_t answer_bytes, CUmem_range_attribute attribute, CUdeviceptr address,
      size_t bytes),
     (answer, answer_bytes, attribute, address, bytes))
{
    return (umt_managed_locked() ? answer_under_lock : real)(answer, answer_bytes, attribute,
                                                             address, bytes);
}

HOOK(range_attributes, "cuMemRangeGetAttributes", "", 8000,
     (void **answers, size_t *answer_bytes, CUmem_range_attribute *attributes, size_t count,
      CUdeviceptr address, size_t bytes),
     (answers, answer_bytes, attributes, count, address, bytes))
{
    if (!umt_managed_locked())
        return real(answers, answer_bytes, attributes, count, address, bytes);
    CUresult result =
        answers && answer_bytes && attributes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = answer_under_lock(answers[i], answer_bytes[i], attributes[i], address, bytes);
    return result;
}
