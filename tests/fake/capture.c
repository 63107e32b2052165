/* Stream capture. A graph is one line of nodes, in the order in which they were captured. */
#include "tests/fake/graphs.h"

struct fake_capture {
    CUgraph graph;
    CUstreamCaptureMode mode;
    pthread_t thread;
    UMT_VEC(CUstream) streams; /* the first began it; none once it has ended */
    bool is_broken;
};

static UMT_VEC(struct fake_capture *) captures;
static _Thread_local CUstreamCaptureMode thread_mode;

CUresult fake_break_capture(struct fake_capture *capture, const char *call)
{
    fake_log("capture broken by %s", call);
    capture->is_broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static bool forbids_unsafe_calls(const struct fake_capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(capture->thread, pthread_self()))
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult fake_forbid_in_capture(const char *call)
{
    CUresult result = CUDA_SUCCESS;
    umt_vec_each (capture, &captures)
        if (forbids_unsafe_calls(*capture))
            result = fake_break_capture(*capture, call);
    return result;
}

CUresult fake_forbid_any_capture(CUcontext context, const char *call)
{
    CUresult result = CUDA_SUCCESS;
    umt_vec_each (capture, &captures)
        if ((*capture)->streams.items[0]->context == context)
            result = fake_break_capture(*capture, call);
    return result;
}

CUresult fake_forbid_captured(CUstream stream, const char *call)
{
    return stream->capture ? fake_break_capture(stream->capture, call) : CUDA_SUCCESS;
}

/* The capture of a stream that this one would wait for, if it is the legacy stream. */
static struct fake_capture *implicit_capture(CUstream legacy)
{
    umt_vec_each (capture, &captures)
        umt_vec_each (stream, &(*capture)->streams)
            if ((*stream)->context->legacy == legacy &&
                !((*stream)->flags & CU_STREAM_NON_BLOCKING))
                return *capture;
    return NULL;
}

CUresult fake_forbid_implicit(CUstream stream)
{
    struct fake_capture *capture = implicit_capture(stream);
    return capture && fake_break_capture(capture, "the legacy stream")
               ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
               : CUDA_SUCCESS;
}

CUresult fake_capture_work(struct fake_capture *capture, const struct fake_work *work)
{
    if (capture->is_broken)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    fake_add_node(capture->graph, capture->graph->nodes.count, work);
    return CUDA_SUCCESS;
}

CUgraph fake_captured_graph(const struct fake_capture *capture)
{
    return capture->graph;
}

CUresult fake_join_capture(struct fake_capture *capture, CUstream stream)
{
    if (stream->capture == capture)
        return CUDA_SUCCESS;
    if (!capture->streams.count)
        return CUDA_ERROR_CAPTURED_EVENT;
    if (stream->capture || stream == stream->context->legacy)
        return fake_break_capture(capture, "a stream that cannot join it");
    stream->capture = capture;
    umt_vec_push(&capture->streams, stream);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    if (implicit_capture(hStream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *captureStatus = !hStream->capture             ? CU_STREAM_CAPTURE_STATUS_NONE
                     : hStream->capture->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                   : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    if (hStream == hStream->context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (hStream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct fake_capture *capture = hStream->capture = fake_keep(sizeof *capture);
    capture->mode = mode;
    capture->thread = pthread_self();
    umt_vec_push(&capture->streams, hStream);
    umt_vec_push(&captures, capture);
    return cuGraphCreate(&capture->graph, 0);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    struct fake_capture *capture = hStream->capture;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->streams.items[0] != hStream)
        return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
    umt_vec_each (stream, &capture->streams)
        (*stream)->capture = NULL;
    umt_vec_free(&capture->streams);
    for (size_t i = captures.count; i--;)
        if (captures.items[i] == capture)
            umt_vec_remove(&captures, i);
    *phGraph = capture->is_broken ? NULL : capture->graph;
    return capture->is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
