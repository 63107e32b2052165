/* Streams, events, and the capture of one graph at a time. */
#include "tests/fake/work.h"

struct CUstream_st {
    CUcontext context;
};

struct CUevent_st {
    _Atomic uint64_t time_ns;
};

static uint64_t clock_ns;
static struct {
    CUstream stream;
    CUgraph graph;
    bool is_broken;
} capture;
static _Thread_local CUstreamCaptureMode thread_mode;

static bool is_captured(CUstream stream)
{
    return capture.graph && stream == capture.stream;
}

CUresult fake_forbid_in_capture(const char *call, bool even_if_relaxed)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED && !even_if_relaxed)
        return CUDA_SUCCESS;
    FAKE_LOCKED;
    if (!capture.graph)
        return CUDA_SUCCESS;
    fake_log("capture broken by %s", call);
    capture.is_broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult fake_submit(CUstream stream, const struct CUgraphNode_st *work)
{
    FAKE_LOCKED;
    if (!fake_context())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!is_captured(stream))
        return fake_execute(work, &clock_ns);
    CUgraphNode node = fake_keep(sizeof *node);
    *node = *work;
    node->graph = capture.graph;
    umt_vec_push(&capture.graph->nodes, node);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    (void)Flags;
    *phStream = fake_keep(sizeof **phStream);
    (*phStream)->context = fake_context();
    return (*phStream)->context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return hStream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    FAKE_LOCKED;
    return fake_forbid_in_capture("cuStreamSynchronize", is_captured(hStream));
}

CUresult cuCtxSynchronize(void)
{
    fake_log("cuCtxSynchronize");
    return fake_forbid_in_capture("cuCtxSynchronize", true);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    fake_log("cuEventCreate");
    *phEvent = fake_keep(sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    return hEvent ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    FAKE_LOCKED;
    hEvent->time_ns = clock_ns;
    return is_captured(hStream) ? fake_forbid_in_capture("cuEventRecord", true) : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    if (fake_quirk("stuck"))
        return CUDA_ERROR_NOT_READY;
    return hEvent ? fake_forbid_in_capture("an event's query", false) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    return cuEventQuery(hEvent);
}

/* Takes no lock: a running kernel holds it, and may be waiting for the thread that asks. */
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    *pMilliseconds = (float)((double)(hEnd->time_ns - hStart->time_ns) / 1e6);
    return cuEventQuery(hEnd);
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
    *captureStatus =
        is_captured(hStream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    FAKE_LOCKED;
    if (capture.graph || !hStream || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        return CUDA_ERROR_INVALID_VALUE;
    capture.stream = hStream;
    capture.graph = fake_keep(sizeof *capture.graph);
    capture.is_broken = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    FAKE_LOCKED;
    if (!is_captured(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    *phGraph = capture.graph;
    capture.graph = NULL;
    return capture.is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}
