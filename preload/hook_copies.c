/* Hooks on copies and memsets. A copy may block for long, so the lock is not held during it. */
#include "preload/hooks.h"
#include "preload/unified.h"
#include "tracker/launches.h"

static struct umt_stopwatch begin_copy(CUstream stream)
{
    struct umt_stopwatch watch = {0};
    struct session *session = session_enter_for_work();
    if (!session)
        return watch;
    unified_record_cpu_touches();
    if (session->tracker.follows_work && umt_stream_is_live(&session->cu, stream))
        watch = umt_stopwatch_start(session->context, stream);
    session_leave(session, CUDA_SUCCESS);
    return watch;
}

static void end_copy(struct umt_stopwatch watch, CUstream stream, struct umt_copy copy)
{
    umt_stopwatch_stop(&watch, stream);
    struct session *session = copy.bytes ? session_enter() : NULL;
    if (!session) {
        umt_stopwatch_release(&watch);
        return;
    }
    unified_forget_cpu_touches(&copy);
    copy.stream = umt_stream_number(&session->tracker, stream);
    umt_timeline_add_pending(
        session->tracker.timeline,
        &(struct umt_pending_event){{UMT_EVENT_COPY, .copy = copy}, .watch = watch});
    session_leave(session, CUDA_SUCCESS);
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

/* `copy` is evaluated only after the driver has accepted the arguments. */
#define TIMED_COPY(given_stream, arguments, copy)                             \
    CUstream on = explicit_stream(given_stream, per_thread);                  \
    struct umt_stopwatch watch = begin_copy(on);                              \
    CUresult result = real arguments;                                         \
    if (watch.context)                                                        \
        end_copy(watch, on, result == CUDA_SUCCESS ? copy : linear(0, 0, 0)); \
    return result;

/* A function and its Async form, which takes a stream as well. */
#define COPY_HOOKS(id, name, suffix, async_suffix, since, parameters, arguments, copy)       \
    STREAM_HOOK(id, name, suffix, "_ptds", since, parameters, arguments){TIMED_COPY(         \
        NULL, arguments, copy)} STREAM_HOOK(id##_async, name "Async", async_suffix, "_ptsz", \
                                            since, (HOOK_LIST parameters, CUstream stream),  \
                                            (HOOK_LIST arguments, stream))                   \
    {                                                                                        \
        TIMED_COPY(stream, (HOOK_LIST arguments, stream), copy)                              \
    }

#define LINEAR_HOOKS(id, name, suffix, since, to_type, from_type)                           \
    COPY_HOOKS(id, name, suffix, suffix, since, (to_type to, from_type from, size_t bytes), \
               (to, from, bytes), linear((uintptr_t)to, (uintptr_t)from, bytes))

#define MEMSET_HOOKS(bits, type)                                                        \
    COPY_HOOKS(set_##bits, "cuMemsetD" #bits, "_v2", "", 3020,                          \
               (CUdeviceptr to, type value, size_t count), (to, value, count),          \
               linear(to, 0, count * sizeof value))                                     \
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
COPY_HOOKS(rows, "cuMemcpy2D", "_v2", "_v2", 3020, (const CUDA_MEMCPY2D *shape), (shape),
           umt_copy_of_2d(shape))
COPY_HOOKS(planes, "cuMemcpy3D", "_v2", "_v2", 3020, (const CUDA_MEMCPY3D *shape), (shape),
           umt_copy_of_3d(shape))
COPY_HOOKS(peer_planes, "cuMemcpy3DPeer", "", "", 4000, (const CUDA_MEMCPY3D_PEER *shape), (shape),
           peer_copy(shape))
MEMSET_HOOKS(8, unsigned char)
MEMSET_HOOKS(16, unsigned short)
MEMSET_HOOKS(32, unsigned)

STREAM_HOOK(unaligned_rows, "cuMemcpy2DUnaligned", "_v2", "_ptds", 3020,
            (const CUDA_MEMCPY2D *shape), (shape))
{
    TIMED_COPY(NULL, (shape), umt_copy_of_2d(shape))
}

/* The first copy of a batch bears the time of all. */
static CUresult end_batch(struct umt_stopwatch watch, CUstream stream, CUresult result,
                          const CUdeviceptr *to, const CUdeviceptr *from, const size_t *bytes,
                          size_t count)
{
    if (!watch.context)
        return result;
    bool any = result == CUDA_SUCCESS && count;
    end_copy(watch, stream, any ? linear(*to, *from, *bytes) : linear(0, 0, 0));
    for (size_t i = 1; any && i < count; i++)
        end_copy((struct umt_stopwatch){0}, stream, linear(to[i], from[i], bytes[i]));
    return result;
}

#define BATCH_PARAMETERS                                                               \
    CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, void *attributes, \
        size_t *attribute_starts, size_t attribute_count
#define BATCH_ARGUMENTS to, from, bytes, count, attributes, attribute_starts, attribute_count

STREAM_HOOK(batch, "cuMemcpyBatchAsync", "", "_ptsz", 12080,
            (BATCH_PARAMETERS, size_t *failed, CUstream stream), (BATCH_ARGUMENTS, failed, stream))
{
    CUstream on = explicit_stream(stream, per_thread);
    struct umt_stopwatch watch = begin_copy(on);
    return end_batch(watch, on, real(BATCH_ARGUMENTS, failed, stream), to, from, bytes, count);
}

STREAM_HOOK(batch_v2, "cuMemcpyBatchAsync", "_v2", "_ptsz", 13000,
            (BATCH_PARAMETERS, CUstream stream), (BATCH_ARGUMENTS, stream))
{
    CUstream on = explicit_stream(stream, per_thread);
    struct umt_stopwatch watch = begin_copy(on);
    return end_batch(watch, on, real(BATCH_ARGUMENTS, stream), to, from, bytes, count);
}
