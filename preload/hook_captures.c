/* Hooks on stream capture. While one is under way its context must not be waited for, so it is
 * noted before the driver begins it. */
#include "preload/blocks.h"
#include "preload/gate.h"
#include "preload/hooks.h"
#include "preload/session.h"
#include "tracker/launches.h"

static uint64_t key_of(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : (uintptr_t)stream;
}

/* `stream` is NULL if it is about to be destroyed. */
static void drop_if_over(uint64_t key, CUstream stream)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    for (size_t i = session->captures.count; i--;)
        if (session->captures.items[i].stream == key &&
            (!stream || umt_stream_is_live(&session->cu, stream)))
            umt_vec_remove(&session->captures, i);
    blocks_set_capturing(session->captures.count);
    session_leave(session, CUDA_SUCCESS);
}

static void before_beginning(CUstream stream)
{
    gate_enter();
    struct session *session = session_enter_anywhere();
    if (!session)
        return;
    CUcontext context = NULL;
    session->cu.cuStreamGetCtx(stream, &context);
    umt_vec_push(&session->captures,
                 (struct capture){key_of(stream), session_owner(session, context)});
    blocks_set_capturing(true);
    session_leave(session, CUDA_SUCCESS);
}

static CUresult after_beginning(CUstream stream, CUresult result)
{
    struct session *session = result == CUDA_SUCCESS ? NULL : session_enter_if_started();
    /* The stream may be invalid, or in an earlier capture, which goes on. */
    for (size_t i = session ? session->captures.count : 0; i--;)
        if (session->captures.items[i].stream == key_of(stream)) {
            umt_vec_remove(&session->captures, i);
            blocks_set_capturing(session->captures.count);
            break;
        }
    if (session)
        session_leave(session, result);
    gate_step_out();
    return result;
}

STREAM_HOOK(begin_capture, "cuStreamBeginCapture", "_v2", "_ptsz", 10010,
            (CUstream stream, CUstreamCaptureMode mode), (stream, mode))
{
    before_beginning(explicit_stream(stream, per_thread));
    return after_beginning(explicit_stream(stream, per_thread), real(stream, mode));
}

STREAM_HOOK(begin_capture_to_graph, "cuStreamBeginCaptureToGraph", "", "_ptsz", 12030,
            (CUstream stream, CUgraph graph, const CUgraphNode *after, const void *edges,
             size_t count, CUstreamCaptureMode mode),
            (stream, graph, after, edges, count, mode))
{
    before_beginning(explicit_stream(stream, per_thread));
    return after_beginning(explicit_stream(stream, per_thread),
                           real(stream, graph, after, edges, count, mode));
}

STREAM_HOOK(begin_recapture, "cuStreamBeginRecaptureToGraph", "", "_ptsz", 13030,
            (CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void *callback, void *data),
            (stream, mode, graph, callback, data))
{
    before_beginning(explicit_stream(stream, per_thread));
    return after_beginning(explicit_stream(stream, per_thread),
                           real(stream, mode, graph, callback, data));
}

STREAM_HOOK(end_capture, "cuStreamEndCapture", "", "_ptsz", 10000, (CUstream given, CUgraph *graph),
            (given, graph))
{
    CUresult result = real(given, graph);
    CUstream stream = explicit_stream(given, per_thread);
    drop_if_over(key_of(stream), stream);
    return result;
}

HOOK(stream_destroy, "cuStreamDestroy", "_v2", 4000, (CUstream stream), (stream))
{
    drop_if_over((uintptr_t)stream, NULL);
    return real(stream);
}
