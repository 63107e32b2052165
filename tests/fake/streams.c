/* Streams, events, and what makes a stream wait for the host.
 *
 * With the quirk "early-waits", the streams and events that the preload library made always seem
 * to have finished. */
#include "tests/fake/memory.h"
#include "tests/fake/queue.h"

struct CUevent_st {
    CUcontext context;
    uint64_t context_id;
    unsigned flags;
    bool is_destroyed, is_umtunes;
    struct fake_work *mark;       /* its latest record, */
    struct fake_capture *capture; /* unless that was captured */
};

_Thread_local bool fake_default_is_per_thread;

static CUstream per_thread_stream(CUcontext context)
{
    static _Thread_local CUstream own[FAKE_MAX_GPUS];
    CUstream *stream = &own[context->device];
    if (!*stream || (*stream)->context != context || (*stream)->is_destroyed)
        *stream = fake_new_stream(context, CU_STREAM_DEFAULT);
    return *stream;
}

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult fake_resolve(CUstream *stream)
{
    if (is_default(*stream)) {
        FAKE_TRY(fake_check_current());
        bool is_own = *stream ? *stream == CU_STREAM_PER_THREAD : fake_default_is_per_thread;
        *stream = is_own ? per_thread_stream(fake_context()) : fake_context()->legacy;
    }
    FAKE_TRY(fake_check_context((*stream)->context));
    if (!(*stream)->is_destroyed)
        return CUDA_SUCCESS;
    fake_log("rejected: a stream that was destroyed");
    return CUDA_ERROR_INVALID_HANDLE;
}

static CUresult create_stream(CUstream *stream, unsigned flags, bool is_umtunes)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_current());
    *stream = fake_new_stream(fake_context(), flags);
    (*stream)->is_umtunes = is_umtunes;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    return create_stream(phStream, Flags, fake_is_umtune(__builtin_return_address(0)));
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    (void)priority;
    return create_stream(phStream, flags, fake_is_umtune(__builtin_return_address(0)));
}

/* Its work goes on. */
CUresult cuStreamDestroy(CUstream hStream)
{
    FAKE_LOCKED;
    if (is_default(hStream))
        return CUDA_ERROR_INVALID_HANDLE;
    FAKE_TRY(fake_resolve(&hStream));
    hStream->is_destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    *pctx = hStream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    if (pGreenCtx)
        *pGreenCtx = NULL;
    return cuStreamGetCtx(hStream, pCtx);
}

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    *device = hStream->context->device;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    *streamId = hStream->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_resolve(&hStream));
    *flags = hStream->flags;
    return CUDA_SUCCESS;
}

static CUresult prepare_to_ask(CUstream *stream, const char *call)
{
    FAKE_TRY(fake_resolve(stream));
    FAKE_TRY(fake_forbid_captured(*stream, call));
    FAKE_TRY(fake_forbid_implicit(*stream));
    return fake_forbid_in_capture(call);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    FAKE_LOCKED;
    FAKE_TRY(prepare_to_ask(&hStream, "cuStreamSynchronize"));
    if (hStream->is_umtunes && fake_quirk("early-waits"))
        return CUDA_SUCCESS;
    bool is_legacy = hStream == hStream->context->legacy;
    CUresult result = is_legacy ? fake_wait_for_stream(hStream) : fake_wait(hStream->last);
    fake_trim_pools();
    return result;
}

CUresult cuStreamQuery(CUstream hStream)
{
    FAKE_LOCKED;
    FAKE_TRY(prepare_to_ask(&hStream, "cuStreamQuery"));
    if (hStream->is_umtunes && fake_quirk("early-waits"))
        return CUDA_SUCCESS;
    return fake_query(hStream->last);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    bool is_umtunes = fake_is_umtune(__builtin_return_address(0));
    FAKE_LOCKED;
    fake_log("cuEventCreate");
    FAKE_TRY(fake_check_current());
    *phEvent = fake_keep(sizeof **phEvent);
    **phEvent =
        (struct CUevent_st){fake_context(), fake_context()->id, Flags, .is_umtunes = is_umtunes};
    return CUDA_SUCCESS;
}

static CUresult check_event(CUevent event)
{
    if (!event || event->is_destroyed)
        return CUDA_ERROR_INVALID_HANDLE;
    return event->context->id == event->context_id ? event->context->error
                                                   : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    FAKE_LOCKED;
    FAKE_TRY(check_event(hEvent));
    hEvent->is_destroyed = true;
    fake_hold(&hEvent->mark, NULL);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    FAKE_LOCKED;
    FAKE_TRY(check_event(hEvent));
    FAKE_TRY(fake_resolve(&hStream));
    FAKE_TRY(fake_forbid_implicit(hStream));
    if (hEvent->context != hStream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    FAKE_TRY(fake_wait_for_room(hStream));
    hEvent->capture = hStream->capture;
    fake_hold(&hEvent->mark,
              hStream->capture ? NULL : fake_enqueue(hStream, &(struct fake_work){0}));
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    return flags ? CUDA_ERROR_NOT_SUPPORTED : cuEventRecord(hEvent, hStream);
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_context(hCtx));
    FAKE_TRY(check_event(hEvent));
    if (hEvent->context != hCtx)
        return CUDA_ERROR_INVALID_HANDLE;
    FAKE_TRY(fake_forbid_any_capture(hCtx, "cuCtxRecordEvent"));
    hEvent->capture = NULL;
    fake_hold(&hEvent->mark, fake_mark_context(hCtx));
    return CUDA_SUCCESS;
}

static struct fake_work *awaited(CUevent event)
{
    return event->is_umtunes && fake_quirk("early-waits") ? NULL : event->mark;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    FAKE_LOCKED;
    FAKE_TRY(check_event(hEvent));
    FAKE_TRY(fake_resolve(&hStream));
    if (Flags)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (hEvent->capture)
        return fake_join_capture(hEvent->capture, hStream);
    if (hEvent->mark && fake_forbid_captured(hStream, "a wait for work outside it"))
        return CUDA_ERROR_STREAM_CAPTURE_ISOLATION;
    FAKE_TRY(fake_forbid_implicit(hStream));
    if (awaited(hEvent))
        fake_follow(fake_enqueue(hStream, &(struct fake_work){0}), hEvent->mark);
    return CUDA_SUCCESS;
}

static CUresult prepare_to_ask_event(CUevent event)
{
    if (fake_quirk("stuck"))
        return CUDA_ERROR_NOT_READY;
    FAKE_TRY(check_event(event));
    if (event->capture && fake_break_capture(event->capture, "a captured event's query"))
        return CUDA_ERROR_CAPTURED_EVENT;
    return fake_forbid_in_capture("an event's query");
}

CUresult cuEventQuery(CUevent hEvent)
{
    FAKE_LOCKED;
    FAKE_TRY(prepare_to_ask_event(hEvent));
    return fake_query(awaited(hEvent));
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    FAKE_LOCKED;
    FAKE_TRY(prepare_to_ask_event(hEvent));
    CUresult result = fake_wait(awaited(hEvent));
    fake_trim_pools();
    return result;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    FAKE_LOCKED;
    FAKE_TRY(prepare_to_ask_event(hStart));
    FAKE_TRY(prepare_to_ask_event(hEnd));
    if (!hStart->mark || !hEnd->mark || (hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    FAKE_TRY(fake_query(hStart->mark));
    FAKE_TRY(fake_query(hEnd->mark));
    *pMilliseconds =
        (float)((double)(int64_t)(hEnd->mark->clock_ns - hStart->mark->clock_ns) / 1e6);
    return CUDA_SUCCESS;
}

static bool await_value(struct fake_work *work)
{
    uint32_t *word = fake_reach(work->to, sizeof *word, FAKE_READ);
    uint32_t found = __atomic_load_n(word, __ATOMIC_ACQUIRE), value = (uint32_t)work->from;
    switch (work->variant & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int32_t)(found - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return found == value;
    case CU_STREAM_WAIT_VALUE_AND:
        return found & value;
    default:
        return ~(found | value);
    }
}

static bool write_value(struct fake_work *work)
{
    uint32_t *word = fake_reach(work->to, sizeof *word, FAKE_WRITE);
    __atomic_store_n(word, (uint32_t)work->from, __ATOMIC_RELEASE);
    return true;
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_mapped(addr, sizeof value));
    return fake_submit(stream, &(struct fake_work){await_value, "cuStreamWaitValue32", .to = addr,
                                                   .from = value, .variant = flags});
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags)
{
    FAKE_LOCKED;
    (void)flags;
    FAKE_TRY(fake_check_mapped(addr, sizeof value));
    return fake_submit(stream, &(struct fake_work){write_value, "cuStreamWriteValue32", .to = addr,
                                                   .from = value});
}

struct host_call {
    CUhostFn function;
    void *argument;
    pthread_t thread;
    bool has_started;
};

static void *call_on_host(void *data)
{
    const struct host_call *call = data;
    call->function(call->argument);
    return NULL;
}

/* On a thread of its own, as it may wait for the program. */
static bool run_host_function(struct fake_work *work)
{
    struct host_call *call = work->data;
    if (!call->has_started && pthread_create(&call->thread, NULL, call_on_host, call))
        abort();
    call->has_started = true;
    return pthread_tryjoin_np(call->thread, NULL) == 0;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    FAKE_LOCKED;
    struct host_call call = {.function = fn, .argument = userData};
    return fake_submit(hStream, &(struct fake_work){run_host_function, "a host function",
                                                    .data = &call, .data_bytes = sizeof call});
}
