#include "preload/retired.h"

#include <unistd.h>

#include "preload/quiet_point.h"
#include "tracker/locking.h"

enum { MAX_KEPT = 256, POLL_US = 50 };

/* One that was freed during a capture gets its event afterwards. */
static bool is_done(struct session *session, struct retired *retired)
{
    const struct umt_driver *cu = &session->cu;
    if (!retired->last_use &&
        (session_is_capturing(session, retired->context) ||
         quiet_point_mark(cu, retired->context, &retired->last_use) != CUDA_SUCCESS))
        retired->last_use = NULL;
    return retired->last_use && cu->cuEventQuery(retired->last_use) != CUDA_ERROR_NOT_READY;
}

static struct umt_buffer *take(struct session *session, size_t place)
{
    struct retired retired = session->retired.items[place];
    umt_vec_remove(&session->retired, place);
    if (retired.last_use)
        session->cu.cuEventDestroy(retired.last_use);
    return retired.buffer;
}

static bool needs_cu_mem_free(const struct umt_buffer *buffer)
{
    return buffer->kind == UMT_BUFFER_PLAIN || buffer->kind == UMT_BUFFER_MANAGED;
}

static void release(struct session *session, size_t place)
{
    const struct device *device = session->retired.items[place].device;
    struct umt_buffer *buffer = take(session, place);
    if (needs_cu_mem_free(buffer))
        session->cu.cuMemFree(buffer->address);
    /* A trim slows other graphs' next launches, so it is made only where memory is short. */
    if (buffer->kind == UMT_BUFFER_GRAPH &&
        (session->settings.budget_bytes || device->has_overflowed))
        session->cu.cuDeviceGraphMemTrim(device->ordinal);
    umt_heap_release(device->heap, buffer);
}

/* cuMemFree waits for all work, so the driver's own memory stays until that has ended. */
static bool can_release(struct session *session, struct retired *retired)
{
    const struct umt_driver *cu = &session->cu;
    if (!is_done(session, retired))
        return false;
    if (!needs_cu_mem_free(retired->buffer))
        return true;
    CUevent all_work;
    if (session_is_capturing(session, retired->context) ||
        quiet_point_mark(cu, retired->context, &all_work) != CUDA_SUCCESS)
        return false;
    bool is_idle = cu->cuEventQuery(all_work) != CUDA_ERROR_NOT_READY;
    cu->cuEventDestroy(all_work);
    return is_idle;
}

void retired_add(struct session *session, struct device *device, struct umt_buffer *buffer,
                 const struct umt_tracked_object *object, CUcontext context, CUstream stream)
{
    const struct umt_driver *cu = &session->cu;
    struct retired retired = {buffer, device, object, .context = context};
    /* Advice is for one allocation, and the room that it claimed is free at once. */
    if (needs_cu_mem_free(buffer) && session->plan.rules.count) {
        retired.object = NULL;
        umt_heap_step(device->heap,
                      (struct umt_policy_event){UMT_ON_FREE, .allocation = buffer->number});
    }
    CUcontext streams_context;
    if (stream && cu->cuStreamGetCtx(stream, &streams_context) == CUDA_SUCCESS &&
        cu->cuCtxPushCurrent(streams_context) == CUDA_SUCCESS) {
        retired.context = session_owner(session, streams_context);
        cu->cuStreamGetId(stream, &retired.stream);
        struct umt_context *current = umt_tracker_unlock(&session->tracker);
        if (cu->cuEventCreate(&retired.last_use, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
            cu->cuEventRecord(retired.last_use, stream); /* It waits if the queue is full. */
        umt_tracker_relock(&session->tracker, current);
        cu->cuCtxPopCurrent(&streams_context);
    }
    umt_vec_push(&session->retired, retired);
    while (session->retired.count > MAX_KEPT && can_release(session, session->retired.items))
        release(session, 0);
}

struct umt_buffer *retired_reuse(struct session *session, const struct device *device,
                                 const struct umt_tracked_object *object, uint64_t bytes,
                                 CUstream stream)
{
    unsigned long long id = 0;
    bool has_id = session->cu.cuStreamGetId(stream, &id) == CUDA_SUCCESS;
    for (size_t place = session->retired.count; place--;) {
        struct retired *retired = &session->retired.items[place];
        uint64_t has = retired->buffer->bytes;
        if (!retired->object || retired->device != device || has < bytes ||
            has - bytes > bytes / 8 || (retired->object != object && session->plan.rules.count))
            continue;
        if ((has_id && retired->last_use && retired->stream == id) || is_done(session, retired))
            return take(session, place);
    }
    return NULL;
}

bool retired_release_done(struct session *session, struct device *device, uint64_t room_bytes)
{
    bool can_wait = false;
    for (size_t place = 0; place < session->retired.count;) {
        struct retired *retired = &session->retired.items[place];
        bool is_wanted =
            retired->device == device && (!retired->object || !retired->buffer->mapping ||
                                          umt_heap_room(device->heap) < (int64_t)room_bytes);
        if (is_wanted && can_release(session, retired)) {
            release(session, place);
            continue;
        }
        can_wait |= is_wanted && retired->last_use && !needs_cu_mem_free(retired->buffer);
        place++;
    }
    return !can_wait || umt_heap_room(device->heap) >= (int64_t)room_bytes;
}

void retired_release_all(struct session *session, CUcontext context)
{
    for (size_t place = session->retired.count; place--;)
        if (session->retired.items[place].context == context)
            release(session, place);
}

void retired_await(struct session *session, struct device *device, uint64_t bytes, double seconds)
{
    double deadline = umt_monotonic_seconds() + seconds;
    while (!retired_release_done(session, device, umt_round_up(bytes, UMT_BLOCK_BYTES)) &&
           umt_monotonic_seconds() < deadline) {
        session_leave(session, CUDA_SUCCESS);
        usleep(POLL_US);
        session_enter_anywhere();
    }
}
