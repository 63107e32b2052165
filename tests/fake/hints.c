/* Advice, prefetches and discards. Each logs a line such as
 *
 *     advise #2+0 4194304 preferred host MANAGED
 *
 * for the second managed allocation, or the word "rejected" and why. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/fake/managed.h"

static CUresult reject(CUresult result, const char *why)
{
    fake_log("rejected: %s MANAGED", why);
    return result;
}

static CUresult check_range(CUdeviceptr address, size_t bytes)
{
    const struct fake_range *range = fake_range_at(address);
    if (!range || range->kind != FAKE_MANAGED)
        return reject(CUDA_ERROR_INVALID_VALUE, "not managed memory");
    if (!bytes || bytes > range->address + range->bytes - address)
        return reject(CUDA_ERROR_INVALID_VALUE, "the range is empty, or only partly managed");
    return CUDA_SUCCESS;
}

static CUresult check_location(CUmemLocation location, CUmemLocationType last_type)
{
    CUdevice device;
    if (location.type < CU_MEM_LOCATION_TYPE_DEVICE || location.type > last_type)
        return reject(CUDA_ERROR_INVALID_VALUE, "no such type of location");
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
        (cuDeviceGet(&device, location.id) || fake_quirk("no-paging")))
        return reject(CUDA_ERROR_INVALID_DEVICE, "no such GPU, or one that cannot page");
    return CUDA_SUCCESS;
}

static CUresult check_stream(CUstream stream, unsigned long long flags)
{
    FAKE_LOCKED;
    if (flags)
        return reject(CUDA_ERROR_INVALID_VALUE, "flags must be 0");
    FAKE_TRY(fake_resolve(&stream));
    if (stream->capture)
        return reject(fake_forbid_captured(stream, "a prefetch"), "the stream is capturing");
    return CUDA_SUCCESS;
}

static void log_hint(const char *verb, CUdeviceptr address, size_t bytes, const char *detail,
                     const CUmemLocation *place)
{
    char where[32] = " host";
    if (!place || place->type == CU_MEM_LOCATION_TYPE_DEVICE)
        snprintf(where, sizeof where, " gpu%d", place ? place->id : 0);
    fake_log("%s #%zu+%" PRIu64 " %zu%s%s MANAGED", verb, fake_managed_number(address),
             (uint64_t)address - fake_range_at(address)->address, bytes, detail,
             place ? where : "");
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                        CUmemLocation location)
{
    static const char *const names[] = {
        NULL,           " read-mostly",    " not-read-mostly", " preferred", " not-preferred",
        " accessed-by", " not-accessed-by"};
    FAKE_LOCKED;
    if (!advice || advice >= UMT_COUNT(names) || fake_quirk("advice-fails"))
        return reject(CUDA_ERROR_INVALID_VALUE, "no such advice");
    bool of_access = advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;
    bool has_place = of_access || advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION;
    CUresult result = check_range(devPtr, count);
    if (!result && has_place)
        result = check_location(location, of_access ? CU_MEM_LOCATION_TYPE_HOST
                                                    : CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    if (result)
        return result;
    log_hint("advise", devPtr, count, names[advice], has_place ? &location : NULL);
    fake_pager_advise(devPtr, count, advice, location.type != CU_MEM_LOCATION_TYPE_DEVICE);
    return CUDA_SUCCESS;
}

static bool run_prefetch(struct fake_work *work)
{
    fake_pager_prefetch(work->to, work->bytes);
    return true;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                               unsigned flags, CUstream hStream)
{
    FAKE_LOCKED;
    CUresult result = check_range(devPtr, count);
    result = result ? result : check_location(location, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    result = result ? result : check_stream(hStream, flags);
    result = result ? result : fake_wait_for_room(hStream);
    if (result)
        return result;
    log_hint("prefetch", devPtr, count, hStream == CU_STREAM_PER_THREAD ? " per-thread" : "",
             &location);
    if (location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_SUCCESS;
    return fake_submit(
        hStream, &(struct fake_work){run_prefetch, "a prefetch", .to = devPtr, .bytes = count});
}

static CUmemLocation location_of(CUdevice device)
{
    return (CUmemLocation){device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST
                                                   : CU_MEM_LOCATION_TYPE_DEVICE,
                           .id = device};
}

FAKE_SYMBOL(advise_v1, "cuMemAdvise", CUdeviceptr address, size_t bytes, CUmem_advise advice,
            CUdevice device)
{
    return cuMemAdvise_v2(address, bytes, advice, location_of(device));
}

FAKE_SYMBOL(prefetch_v1, "cuMemPrefetchAsync", CUdeviceptr address, size_t bytes, CUdevice device,
            CUstream stream)
{
    return cuMemPrefetchAsync_v2(address, bytes, location_of(device), 0, stream);
}

static CUresult check_batch(size_t count, CUstream stream, unsigned long long flags)
{
    if (!count || !stream || stream == CU_STREAM_LEGACY)
        return reject(CUDA_ERROR_INVALID_VALUE, "an empty batch, or the legacy stream");
    return check_stream(stream, flags);
}

FAKE_SYMBOL(discard_batch, "cuMemDiscardBatchAsync", const CUdeviceptr *addresses,
            const size_t *sizes, size_t count, unsigned long long flags, CUstream stream)
{
    FAKE_LOCKED;
    CUresult result = check_batch(count, stream, flags);
    for (size_t i = 0; i < count && !result; i++)
        if (!(result = check_range(addresses[i], sizes[i])))
            log_hint("discard", addresses[i], sizes[i], "", NULL);
    return result;
}

FAKE_SYMBOL(prefetch_batch, "cuMemPrefetchBatchAsync", const CUdeviceptr *addresses,
            const size_t *sizes, size_t count, const CUmemLocation *locations, const size_t *starts,
            size_t location_count, unsigned long long flags, CUstream stream)
{
    CUresult result = check_batch(count, stream, flags);
    for (size_t l = 0; l < location_count && !result; l++) {
        size_t end = l + 1 < location_count ? starts[l + 1] : count;
        if (starts[0] || starts[l] >= end || end > count)
            return reject(CUDA_ERROR_INVALID_VALUE, "indices must rise from 0, below the count");
        for (size_t i = starts[l]; i < end && !result; i++)
            result = cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[l], 0, stream);
    }
    return result;
}

FAKE_SYMBOL(renew_batch, "cuMemDiscardAndPrefetchBatchAsync", const CUdeviceptr *addresses,
            const size_t *sizes, size_t count, const CUmemLocation *locations, const size_t *starts,
            size_t location_count, unsigned long long flags, CUstream stream)
{
    CUresult result = discard_batch(addresses, sizes, count, flags, stream);
    return result ? result
                  : prefetch_batch(addresses, sizes, count, locations, starts, location_count,
                                   flags, stream);
}

CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags)
{
    FAKE_LOCKED;
    if (flags == CU_MEM_ATTACH_SINGLE && !hStream)
        return reject(CUDA_ERROR_INVALID_VALUE, "the legacy stream cannot have memory to itself");
    CUresult result = check_range(dptr, length ? length : 1);
    if (!result)
        log_hint("attach", dptr, length, "", NULL);
    return result;
}

/* The fake keeps no advice, so it only says that it was asked. */
CUresult cuMemRangeGetAttribute(void *data, size_t dataSize, CUmem_range_attribute attribute,
                                CUdeviceptr devPtr, size_t count)
{
    (void)data, (void)dataSize, (void)attribute, (void)devPtr, (void)count;
    return reject(CUDA_ERROR_NOT_SUPPORTED, "a question");
}

CUresult cuMemRangeGetAttributes(void **data, size_t *dataSizes, CUmem_range_attribute *attributes,
                                 size_t numAttributes, CUdeviceptr devPtr, size_t count)
{
    return numAttributes ? cuMemRangeGetAttribute(*data, *dataSizes, *attributes, devPtr, count)
                         : CUDA_ERROR_INVALID_VALUE;
}
