#include "tracker/tracker.h"

#include "support/numbers.h"
#include "tracker/allocations.h"
#include "tracker/graph_repeats.h"
#include "tracker/kernels.h"
#include "tracker/locking.h"
#include "tracker/modules.h"

/* Loading may wait for the context's work. Meanwhile only the look-up of a kernel waits. */
static void start_counting(struct umt_tracker *tracker, struct umt_context *context)
{
    struct umt_error err;
    struct umt_claim claim = {.key = (uintptr_t)context};
    *tracker->current = context;
    umt_claim_take(tracker, &claim);
    umt_tracker_unlock(tracker);
    struct umt_counters *counters = umt_counters_create(tracker->cu, &tracker->counting, &err);
    umt_tracker_relock(tracker, context);
    context->counters = counters;
    umt_claim_release(tracker, &claim);
    if (!context->counters) {
        umt_tracker_warn(tracker, "%s; kernels run untraced", err.message);
        return;
    }
    uint64_t cursor = 0;
    for (const struct umt_allocation *live; (live = umt_range_next(&tracker->live, &cursor));) {
        umt_counters_watch(context->counters, live->address, live->bytes);
        umt_vec_each (part, &live->parts)
            umt_counters_keep_apart(context->counters, part->address, part->bytes);
    }
    umt_timeline_attach(tracker->timeline, context);
}

struct umt_context *umt_tracker_current_context(struct umt_tracker *tracker)
{
    CUcontext handle;
    if (tracker->cu->cuCtxGetCurrent(&handle) != CUDA_SUCCESS || !handle)
        return NULL;
    umt_vec_each (known, &tracker->contexts)
        if ((*known)->handle == handle)
            return *known;
    /* A context that was reset stays current, but is of no use until the program retains it. */
    CUdevice device;
    if (tracker->cu->cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return NULL;
    struct umt_context *context = umt_context_create(tracker->cu, handle, device);
    umt_vec_push(&tracker->contexts, context);
    if (tracker->probes)
        start_counting(tracker, context);
    return context;
}

uint64_t umt_tracker_device_bytes(struct umt_tracker *tracker)
{
    uint64_t bytes = 0;
    umt_vec_each (context, &tracker->contexts)
        bytes += (*context)->counters ? umt_counters_device_bytes((*context)->counters) : 0;
    return tracker->counter_bytes = UMT_MAX(tracker->counter_bytes, bytes);
}

void umt_tracker_await_sole_use(struct umt_tracker *tracker)
{
    while (*tracker->current && (*tracker->current)->unlocked_users) {
        umt_tracker_await_change(tracker);
        *tracker->current = umt_tracker_current_context(tracker);
    }
}

void umt_tracker_drop_context(struct umt_tracker *tracker, struct umt_context *context)
{
    umt_tracker_device_bytes(tracker);
    umt_timeline_detach(tracker->timeline, context);
    umt_graph_repeats_drop_context(tracker, context);
    umt_kernels_forget(tracker);
    umt_modules_drop_context(tracker, context);
    for (size_t i = tracker->contexts.count; i--;)
        if (tracker->contexts.items[i] == context)
            umt_vec_remove(&tracker->contexts, i);
    if (*tracker->current == context)
        *tracker->current = NULL;
    /* Freeing the counters may wait for the work of other contexts, as of a green one's primary. */
    struct umt_context *current = umt_tracker_unlock(tracker);
    umt_context_destroy(context);
    umt_tracker_relock(tracker, current);
}
