#include "tracker/context.h"

#include <time.h>

#include "support/numbers.h"

/* More than the GPU's clock can gain on the host's. */
static const double CLOCK_DRIFT = 2e-4;

struct umt_context *umt_context_create(const struct umt_driver *cu, CUcontext handle,
                                       CUdevice device)
{
    struct umt_context *context = umt_calloc(1, sizeof *context);
    context->cu = cu;
    context->handle = handle;
    context->device = device;
    umt_mutex_init(&context->spare_mutex, UMT_RANK_LEAF);
    return context;
}

void umt_context_destroy(struct umt_context *context)
{
    if (context->counters)
        umt_counters_destroy(context->counters);
    umt_vec_each (event, &context->spare_events)
        context->cu->cuEventDestroy(*event);
    if (context->anchor)
        context->cu->cuEventDestroy(context->anchor);
    umt_vec_free(&context->spare_events);
    free(context);
}

static CUevent take_event(struct umt_context *context)
{
    CUevent event = NULL;
    umt_mutex_lock(&context->spare_mutex);
    if (context->spare_events.count)
        event = context->spare_events.items[--context->spare_events.count];
    umt_mutex_unlock(&context->spare_mutex);
    if (!event && context->cu->cuEventCreate(&event, CU_EVENT_DEFAULT) != CUDA_SUCCESS)
        return NULL;
    return event;
}

uint64_t umt_realtime_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

struct umt_stopwatch umt_stopwatch_start(struct umt_context *context, CUstream stream)
{
    const uint64_t now_ns = umt_realtime_ns();
    struct umt_stopwatch watch = {context, take_event(context), take_event(context), now_ns};
    if (!watch.start || !watch.stop ||
        context->cu->cuEventRecord(watch.start, stream) != CUDA_SUCCESS)
        umt_stopwatch_release(&watch);
    return watch;
}

void umt_stopwatch_stop(struct umt_stopwatch *watch, CUstream stream)
{
    if (watch->context && watch->context->cu->cuEventRecord(watch->stop, stream) != CUDA_SUCCESS)
        umt_stopwatch_release(watch);
}

enum umt_stopwatch_state umt_stopwatch_read(const struct umt_stopwatch *watch, uint64_t *ns)
{
    *ns = 0;
    if (!watch->context)
        return UMT_STOPWATCH_DONE;
    float ms;
    CUresult result = watch->context->cu->cuEventElapsedTime(&ms, watch->start, watch->stop);
    if (result != CUDA_SUCCESS)
        return result == CUDA_ERROR_NOT_READY ? UMT_STOPWATCH_RUNNING : UMT_STOPWATCH_BROKEN;
    *ns = ms > 0 ? (uint64_t)(ms * 1e6) : 0;
    return UMT_STOPWATCH_DONE;
}

/* The GPU tells only how far apart two events are. No work begins before it is submitted, so dates
 * start there, are pushed on by whatever has to wait, and are never later than the truth. */
uint64_t umt_stopwatch_date(struct umt_stopwatch *watch)
{
    struct umt_context *context = watch->context;
    uint64_t ns = watch->submitted_ns;
    float ms;
    if (context->anchor &&
        context->cu->cuEventElapsedTime(&ms, context->anchor, watch->start) == CUDA_SUCCESS) {
        double apart = ms * 1e6 * (ms > 0 ? 1 - CLOCK_DRIFT : 1);
        ns = UMT_MAX(ns, context->anchor_ns + (uint64_t)(int64_t)apart);
    }
    CUevent spare = context->anchor;
    context->anchor = watch->start;
    watch->start = spare;
    return context->anchor_ns = ns;
}

static void keep_events(void *stopwatch)
{
    const struct umt_stopwatch *watch = stopwatch;
    if (watch->start)
        umt_vec_push(&watch->context->spare_events, watch->start);
    if (watch->stop)
        umt_vec_push(&watch->context->spare_events, watch->stop);
}

void umt_stopwatch_release(struct umt_stopwatch *watch)
{
    struct umt_context *context = watch->context;
    if (!context)
        return;
    umt_mutex_lock(&context->spare_mutex);
    umt_survive_full_heap(keep_events, watch); /* else they end with their context */
    umt_mutex_unlock(&context->spare_mutex);
    *watch = (struct umt_stopwatch){0};
}
