/* Copies and memsets. They hold up the host as "API synchronization behavior" allows, where a
 * handle that lies on the host counts as host memory.
 *
 * With the quirk "lost-copies", those between two GPU addresses in a stream that the preload
 * library made do nothing. */
#include "tests/fake/graphs.h"
#include "tests/fake/memory.h"

enum { START_NS = 1000, LINK_BYTES_PER_NS = 50, MAX_STAGED_BYTES = 64 * 1024 };
enum { FROM_PAGEABLE = 1, TO_PAGEABLE = 2 };
enum manner { ASYNC, BLOCKING };

bool fake_run_copy(struct fake_work *work)
{
    if (!work->variant && work->stream->is_umtunes && fake_quirk("lost-copies"))
        return true;
    uint64_t ns = work->variant ? work->bytes / LINK_BYTES_PER_NS : 0;
    void *to = (void *)work->to, *from = work->data ? work->data : (void *)work->from;
    if (!(work->variant & FROM_PAGEABLE)) {
        from = fake_reach(work->from, work->bytes, FAKE_READ);
        ns = UMT_MAX(ns, fake_pass_ns(work->from, work->bytes, FAKE_READ));
    }
    if (!(work->variant & TO_PAGEABLE)) {
        to = fake_reach(work->to, work->bytes, FAKE_OVERWRITE);
        ns = UMT_MAX(ns, fake_pass_ns(work->to, work->bytes, FAKE_OVERWRITE));
    }
    work->clock_ns += START_NS + ns;
    memmove(to, from, work->bytes);
    return true;
}

bool fake_run_memset(struct fake_work *work)
{
    char *to = fake_reach(work->to, work->bytes, FAKE_OVERWRITE);
    work->clock_ns += START_NS + fake_pass_ns(work->to, work->bytes, FAKE_OVERWRITE);
    memcpy(to, &work->from, work->variant);
    for (uint64_t done = work->variant, more; done < work->bytes; done += more) {
        more = UMT_MIN(UMT_MIN(done, UMT_PAGE_BYTES), work->bytes - done);
        memcpy(to + done, to, more);
    }
    return true;
}

static bool is_pageable(uint64_t address)
{
    return !fake_range_at(address) && !fake_reservation_at(address);
}

static bool is_on_host(uint64_t address)
{
    const struct fake_range *range = fake_range_at(address);
    return !range || range->kind == FAKE_HOST;
}

CUresult fake_describe_copy(struct fake_work *work, uint64_t to, uint64_t from, uint64_t bytes)
{
    *work = (struct fake_work){fake_run_copy, "a copy", .to = to, .from = from, .bytes = bytes};
    work->variant = (is_pageable(from) ? FROM_PAGEABLE : 0) | (is_pageable(to) ? TO_PAGEABLE : 0);
    if (!is_pageable(from))
        FAKE_TRY(fake_check_mapped(from, bytes));
    return is_pageable(to) ? CUDA_SUCCESS : fake_check_mapped(to, bytes);
}

CUresult fake_describe_memset(struct fake_work *work, uint64_t to, uint32_t value,
                              unsigned element_bytes, size_t count)
{
    *work = (struct fake_work){fake_run_memset,
                               "a memset",
                               .to = to,
                               .from = value,
                               .bytes = count * element_bytes,
                               .variant = element_bytes};
    return to % element_bytes ? CUDA_ERROR_INVALID_VALUE : fake_check_mapped(to, work->bytes);
}

static CUresult prepare(CUstream *stream, enum manner manner)
{
    FAKE_TRY(fake_resolve(stream));
    FAKE_TRY(fake_forbid_implicit(*stream));
    return manner == BLOCKING ? fake_forbid_captured(*stream, "a blocking call") : CUDA_SUCCESS;
}

static CUresult copy(uint64_t to, uint64_t from, size_t bytes, CUstream stream, enum manner manner)
{
    FAKE_LOCKED;
    struct fake_work work;
    FAKE_TRY(prepare(&stream, manner));
    if (!bytes)
        return CUDA_SUCCESS;
    FAKE_TRY(fake_describe_copy(&work, to, from, bytes));
    if (stream->capture)
        return fake_capture_work(stream->capture, &work);
    bool from_host = is_on_host(from), to_host = is_on_host(to);
    if (manner == BLOCKING && (from_host || to_host))
        FAKE_TRY(fake_forbid_in_capture("a blocking copy"));
    /* Even a blocking call returns once it has taken the data, before they arrive. */
    if (work.variant == FROM_PAGEABLE && !to_host && bytes <= MAX_STAGED_BYTES) {
        if (manner == BLOCKING)
            FAKE_TRY(fake_wait_for_stream(stream));
        work.data = (void *)from;
        work.data_bytes = bytes;
        fake_enqueue(stream, &work);
        return CUDA_SUCCESS;
    }
    bool waits = work.variant || (manner == BLOCKING ? from_host || to_host : from_host && to_host);
    struct fake_work *queued = fake_enqueue(stream, &work);
    return waits ? fake_wait(queued) : CUDA_SUCCESS;
}

/* For the calls that say which side is the GPU's; 0 stands for a side that is not. */
static CUresult check_sides(uint64_t to, uint64_t from, size_t bytes)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_mapped(to, to ? bytes : 0));
    return fake_check_mapped(from, from ? bytes : 0);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return copy(dst, src, ByteCount, NULL, BLOCKING);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return copy(dst, src, ByteCount, hStream, ASYNC);
}

FAKE_SYMBOL(copy_with_attributes, "cuMemcpyWithAttributesAsync", CUdeviceptr to, CUdeviceptr from,
            size_t bytes, void *attributes, CUstream stream)
{
    (void)attributes;
    return copy(to, from, bytes, stream, ASYNC);
}

/* Stands for a signature that no CUDA has yet; see symbols.c. */
FAKE_SYMBOL(future_copy, "cuMemcpyAsync_v2", CUstream stream, size_t bytes, CUdeviceptr from,
            CUdeviceptr to)
{
    return copy(to, from, bytes, stream, ASYNC);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    FAKE_TRY(check_sides(dstDevice, 0, ByteCount));
    return cuMemcpy(dstDevice, (uintptr_t)srcHost, ByteCount);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_TRY(check_sides(dstDevice, 0, ByteCount));
    return cuMemcpyAsync(dstDevice, (uintptr_t)srcHost, ByteCount, hStream);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    FAKE_TRY(check_sides(0, srcDevice, ByteCount));
    return cuMemcpy((uintptr_t)dstHost, srcDevice, ByteCount);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    FAKE_TRY(check_sides(0, srcDevice, ByteCount));
    return cuMemcpyAsync((uintptr_t)dstHost, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    FAKE_TRY(check_sides(dstDevice, srcDevice, ByteCount));
    return cuMemcpy(dstDevice, srcDevice, ByteCount);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    FAKE_TRY(check_sides(dstDevice, srcDevice, ByteCount));
    return cuMemcpyAsync(dstDevice, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    (void)dstContext, (void)srcContext;
    return cuMemcpyDtoDAsync(dstDevice, srcDevice, ByteCount, hStream);
}

/* It follows the work of both contexts. */
CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_wait_for_context(dstContext));
    FAKE_TRY(fake_wait_for_context(srcContext));
    return cuMemcpyDtoD(dstDevice, srcDevice, ByteCount);
}

static CUresult set(uint64_t to, uint32_t value, unsigned element_bytes, size_t count,
                    CUstream stream, enum manner manner)
{
    FAKE_LOCKED;
    struct fake_work work;
    FAKE_TRY(prepare(&stream, manner));
    if (!count)
        return CUDA_SUCCESS;
    FAKE_TRY(fake_describe_memset(&work, to, value, element_bytes, count));
    FAKE_TRY(fake_submit(stream, &work));
    return manner == BLOCKING && is_on_host(to) ? fake_wait(stream->last) : CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    return set(dstDevice, uc, sizeof uc, N, NULL, BLOCKING);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return set(dstDevice, uc, sizeof uc, N, hStream, ASYNC);
}

CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N)
{
    return set(dstDevice, us, sizeof us, N, NULL, BLOCKING);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    return set(dstDevice, us, sizeof us, N, hStream, ASYNC);
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N)
{
    return set(dstDevice, ui, sizeof ui, N, NULL, BLOCKING);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    return set(dstDevice, ui, sizeof ui, N, hStream, ASYNC);
}
