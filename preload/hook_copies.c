/* Hooks on copies and memsets. A copy may block for long, so the mutex is not held during it. */
#include "preload/blocks.h"
#include "preload/cpu_touches.h"
#include "preload/gate.h"
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/work.h"
#include "tracker/copies.h"
#include "tracker/locking.h"

struct transfer {
    CUstream stream;
    struct umt_stopwatch watch;
    const struct umt_driver *cu;
    /* The driver waits where an end lies on the host, which the program takes for the device. */
    bool must_not_wait;
    bool must_wait; /* for SYNC_MEMOPS, which the driver does not know of */
    bool is_bounded;
};

/* A copy that involves another context is ordered with that one's work too, which its Async form
 * is not. */
static bool is_local(const struct session *session, const struct umt_allocation *allocation)
{
    return allocation && allocation->kind == UMT_MEMORY_DEVICE &&
           allocation->device == session->context->device &&
           (!allocation->owner ||
            allocation->owner == session_owner(session, session->context->handle));
}

static void look_at(struct session *session, struct transfer *transfer, const struct umt_copy *copy)
{
    const struct umt_allocation *to = umt_allocations_find(&session->tracker, copy->destination, 1);
    const struct umt_allocation *from =
        copy->source ? umt_allocations_find(&session->tracker, copy->source, 1) : to;
    work_note_copy(session, copy);
    transfer->must_wait = (to && to->is_synchronous) || (from && from->is_synchronous);
    transfer->must_not_wait = is_local(session, to) && is_local(session, from) &&
                              (memory_mapped_buffer(to) || memory_mapped_buffer(from));
}

/* Enters the gate. */
static struct transfer begin(CUstream stream, const struct umt_copy *copies, size_t count)
{
    struct transfer transfer = {.stream = stream};
    gate_enter();
    struct session *session = session_enter_for_copy();
    if (!session)
        return transfer;
    transfer.cu = &session->cu;
    cpu_touches_record();
    bool is_live = umt_stream_is_live(&session->cu, stream);
    for (size_t i = 0; is_live && i < count; i++)
        look_at(session, &transfer, &copies[i]);
    if (session->tracker.follows_work && is_live) {
        struct umt_context *context = umt_tracker_unlock(&session->tracker);
        transfer.watch = umt_stopwatch_start(context, stream);
        umt_tracker_relock(&session->tracker, context);
    }
    session_leave(session, CUDA_SUCCESS);
    return transfer;
}

/* cuBLAS clears a few words before a product, whose new result should still need no copy. */
static struct transfer begin_fill(CUstream stream, const struct umt_copy *fill, size_t count)
{
    struct transfer transfer = begin(stream, fill, count);
    blocks_keep(fill->destination, fill->bytes);
    transfer.is_bounded = true;
    return transfer;
}

/* The first copy of a batch bears the time of all. */
static CUresult end(struct transfer *transfer, const struct umt_copy *copies, size_t count,
                    CUresult result)
{
    umt_stopwatch_stop(&transfer->watch, transfer->stream);
    bool is_recorded = transfer->watch.context && result == CUDA_SUCCESS && count && copies->bytes;
    struct session *session = is_recorded ? session_enter() : NULL;
    for (size_t i = 0; session && i < count; i++) {
        struct umt_pending_event pending = {{UMT_EVENT_COPY, .copy = copies[i]},
                                            .watch = transfer->watch};
        cpu_touches_forget(&copies[i]);
        pending.event.copy.stream = umt_stream_number(&session->tracker, transfer->stream);
        umt_timeline_add_pending(session->tracker.timeline, &pending);
        transfer->watch = (struct umt_stopwatch){0};
    }
    if (session)
        session_leave(session, CUDA_SUCCESS);
    umt_stopwatch_release(&transfer->watch);
    (transfer->is_bounded ? gate_leave_bounded : gate_leave)();
    return result;
}

static CUresult end_synchronous(struct transfer *transfer, const struct umt_copy *copy,
                                CUresult result)
{
    end(transfer, copy, 1, result);
    return result == CUDA_SUCCESS && transfer->must_wait
               ? transfer->cu->cuStreamSynchronize(transfer->stream)
               : result;
}

static struct umt_copy linear(uint64_t destination, uint64_t source, uint64_t bytes)
{
    return (struct umt_copy){.source = source, .destination = destination, .bytes = bytes};
}

/* The two shapes differ only in two fields that are reserved in the one, and contexts in the other.
 */
static struct umt_copy peer_copy(const CUDA_MEMCPY3D_PEER *shape)
{
    CUDA_MEMCPY3D planes;
    _Static_assert(sizeof planes == sizeof *shape, "two names for one layout");
    memcpy(&planes, shape, sizeof planes);
    return umt_copy_of_3d(&planes);
}

/* A function and its Async form, which takes a stream as well. */
#define TRANSFER_HOOKS(begin, id, name, suffix, async_suffix, since, parameters, arguments, \
                       described)                                                           \
    STREAM_HOOK(id##_async, name "Async", async_suffix, "_ptsz", since,                     \
                (HOOK_LIST parameters, CUstream stream), (HOOK_LIST arguments, stream))     \
    {                                                                                       \
        const struct umt_copy copy = described;                                             \
        struct transfer transfer = begin(explicit_stream(stream, per_thread), &copy, 1);    \
        return end(&transfer, &copy, 1, real(HOOK_LIST arguments, stream));                 \
    }                                                                                       \
    STREAM_HOOK(id, name, suffix, "_ptds", since, parameters, arguments)                    \
    {                                                                                       \
        const struct umt_copy copy = described;                                             \
        struct transfer transfer = begin(explicit_stream(NULL, per_thread), &copy, 1);      \
        __typeof__(id##_async_entry) *queue =                                               \
            transfer.must_not_wait ? hook_real(&id##_async_entry_row) : NULL;               \
        return end_synchronous(&transfer, &copy,                                            \
                               queue ? queue(HOOK_LIST arguments, transfer.stream)          \
                                     : real arguments);                                     \
    }

#define COPY_HOOKS(...) TRANSFER_HOOKS(begin, __VA_ARGS__)

#define LINEAR_HOOKS(id, name, suffix, since, to_type, from_type)                           \
    COPY_HOOKS(id, name, suffix, suffix, since, (to_type to, from_type from, size_t bytes), \
               (to, from, bytes), linear((uintptr_t)to, (uintptr_t)from, bytes))

#define SHAPED_HOOKS(id, name, suffix, since, type, describe)                 \
    COPY_HOOKS(id, name, suffix, suffix, since, (const type *shape), (shape), \
               shape ? describe(shape) : linear(0, 0, 0))

#define MEMSET_HOOKS(bits, type)                                                        \
    TRANSFER_HOOKS(begin_fill, set_##bits, "cuMemsetD" #bits, "_v2", "", 3020,          \
                   (CUdeviceptr to, type value, size_t count), (to, value, count),      \
                   linear(to, 0, count * sizeof value))                                 \
    COPY_HOOKS(set_rows_##bits, "cuMemsetD2D" #bits, "_v2", "", 3020,                   \
               (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height), \
               (to, pitch, value, width, height), linear(to, 0, width *height * sizeof value))

LINEAR_HOOKS(any_way, "cuMemcpy", "", 4000, CUdeviceptr, CUdeviceptr)
LINEAR_HOOKS(upload, "cuMemcpyHtoD", "_v2", 3020, CUdeviceptr, const void *)
LINEAR_HOOKS(download, "cuMemcpyDtoH", "_v2", 3020, void *, CUdeviceptr)
LINEAR_HOOKS(within, "cuMemcpyDtoD", "_v2", 3020, CUdeviceptr, CUdeviceptr)
COPY_HOOKS(peer, "cuMemcpyPeer", "", "", 4000,
           (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
            size_t bytes),
           (to, to_context, from, from_context, bytes), linear(to, from, bytes))
SHAPED_HOOKS(rows, "cuMemcpy2D", "_v2", 3020, CUDA_MEMCPY2D, umt_copy_of_2d)
SHAPED_HOOKS(planes, "cuMemcpy3D", "_v2", 3020, CUDA_MEMCPY3D, umt_copy_of_3d)
SHAPED_HOOKS(peer_planes, "cuMemcpy3DPeer", "", 4000, CUDA_MEMCPY3D_PEER, peer_copy)
MEMSET_HOOKS(8, unsigned char)
MEMSET_HOOKS(16, unsigned short)
MEMSET_HOOKS(32, unsigned)

STREAM_HOOK(unaligned_rows, "cuMemcpy2DUnaligned", "_v2", "_ptds", 3020,
            (const CUDA_MEMCPY2D *shape), (shape))
{
    const struct umt_copy copy = shape ? umt_copy_of_2d(shape) : linear(0, 0, 0);
    struct transfer transfer = begin(explicit_stream(NULL, per_thread), &copy, 1);
    return end_synchronous(&transfer, &copy, real(shape));
}

STREAM_HOOK(with_attributes, "cuMemcpyWithAttributesAsync", "", "_ptsz", 13020,
            (CUdeviceptr to, CUdeviceptr from, size_t bytes, void *attributes, CUstream stream),
            (to, from, bytes, attributes, stream))
{
    const struct umt_copy copy = linear(to, from, bytes);
    struct transfer transfer = begin(explicit_stream(stream, per_thread), &copy, 1);
    return end(&transfer, &copy, 1, real(to, from, bytes, attributes, stream));
}

#define BATCH_PARAMETERS                                                               \
    CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, void *attributes, \
        size_t *attribute_starts, size_t attribute_count
#define BATCH_ARGUMENTS to, from, bytes, count, attributes, attribute_starts, attribute_count

#define SUBMIT_BATCH(call)                                                                \
    size_t known = to && from && bytes ? count : 0;                                       \
    struct umt_copy *copies = umt_calloc(known + 1, sizeof *copies);                      \
    for (size_t i = 0; i < known; i++)                                                    \
        copies[i] = linear(to[i], from[i], bytes[i]);                                     \
    struct transfer transfer = begin(explicit_stream(stream, per_thread), copies, known); \
    CUresult result = end(&transfer, copies, known, call);                                \
    free(copies);                                                                         \
    return result

STREAM_HOOK(batch, "cuMemcpyBatchAsync", "", "_ptsz", 12080,
            (BATCH_PARAMETERS, size_t *failed, CUstream stream), (BATCH_ARGUMENTS, failed, stream))
{
    SUBMIT_BATCH(real(BATCH_ARGUMENTS, failed, stream));
}

STREAM_HOOK(batch_v2, "cuMemcpyBatchAsync", "_v2", "_ptsz", 13000,
            (BATCH_PARAMETERS, CUstream stream), (BATCH_ARGUMENTS, stream))
{
    SUBMIT_BATCH(real(BATCH_ARGUMENTS, stream));
}
