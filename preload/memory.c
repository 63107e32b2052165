#include "preload/memory.h"

#include "hints/mapped_buffers.h"
#include "preload/blocks.h"
#include "preload/devices.h"
#include "preload/gate.h"
#include "preload/pool_names.h"
#include "preload/pools.h"
#include "preload/quiet_point.h"
#include "preload/retired.h"
#include "support/mutex.h"
#include "support/size.h"

/* What the records of one allocation may need. Without it, malloc's failure would end the process.
 */
#define HEAP_MARGIN_BYTES (64 * UMT_KIB)

/* How long to wait: for freed memory without which an allocation would fail, and for the GPU to be
 * idle by chance. */
static const double NEED_SECONDS = 10, CHANCE_SECONDS = 0.002;

static _Thread_local char *next_name, *next_group;

void memory_name_next(char *name, char *group)
{
    free(next_name);
    free(next_group);
    next_name = name;
    next_group = group;
}

bool memory_has_next_name(void)
{
    return next_name || next_group;
}

struct umt_tracked_object *memory_next_object(struct session *session)
{
    struct umt_tracked_object *object =
        umt_tracker_object(&session->tracker, next_name, next_group);
    memory_name_next(NULL, NULL);
    return object;
}

static struct umt_subject subject_of(const struct session *session,
                                     const struct umt_tracked_object *object, uint64_t bytes)
{
    const char *name = object->stated.name;
    return (struct umt_subject){.name = name,
                                .group = umt_plan_group(&session->plan, name, object->stated.group),
                                .nth = object->allocations + 1,
                                .bytes = bytes};
}

/* For a new buffer that lies partly on the host, if the GPU happens to be idle. Only then is it
 * certain that no earlier kernel will write to it, after finding its address in host memory. And
 * loading the mover's kernel takes long, so it is better done now than among launches. */
static void prepare_to_move(struct session *session, struct device *device,
                            struct umt_mapping *mapping)
{
    device->has_tried_to_prepare = true;
    session_leave(session, CUDA_SUCCESS);
    if (quiet_point_begin(device->ordinal, CHANCE_SECONDS)) {
        uint64_t start_ns = umt_monotonic_ns();
        mapping->blank_at = gate_submissions();
        umt_mapped_prepare(device->heap);
        session->held_ns -= umt_monotonic_ns() - start_ns;
        quiet_point_end(session);
    }
    session_enter_anywhere();
}

bool memory_heap_is_full(void)
{
    void *volatile margin = malloc(HEAP_MARGIN_BYTES);
    bool is_full = !margin;
    free(margin);
    return is_full;
}

/* Where memory pages on demand, the driver takes RAM for what the device cannot hold. */
static bool host_can_page(struct session *session, const struct device *device, uint64_t bytes,
                          struct umt_error *err)
{
    uint64_t total = device->requested_bytes + bytes,
             budget = device->heap->options.policy.budget_bytes;
    return umt_backend_traits(session->settings.backend)->has_hard_budget || total <= budget ||
           umt_host_pool_admits(&session->host, total - budget, err);
}

struct umt_buffer *memory_take(struct session *session, const struct memory_request *request,
                               const struct umt_tracked_object *object)
{
    struct device *device = devices_get(session, request->device);
    struct umt_error err = {"no machine holds so much"};
    struct umt_buffer *buffer =
        request->stream ? retired_reuse(session, device, object, request->bytes, request->stream)
                        : NULL;
    for (int attempt = 0; !buffer && attempt < 2 && request->bytes <= MAX_ALLOCATION_BYTES;
         attempt++) {
        /* What was short may have been host memory, so the second time all is released. */
        retired_await(session, device, attempt ? MAX_ALLOCATION_BYTES : request->bytes,
                      attempt ? NEED_SECONDS : RETIRED_THRIFT_SECONDS);
        struct umt_subject subject = subject_of(session, object, request->bytes);
        if (host_can_page(session, device, request->bytes, &err))
            buffer = umt_heap_allocate(device->heap, request->kind, &subject, &err);
    }
    if (!buffer) {
        umt_tracker_warn(&session->tracker, "cannot allocate %s for %s: %s",
                         umt_size_label(request->bytes).text, object->stated.name, err.message);
        return NULL;
    }
    device->has_overflowed |= buffer->host_bytes > 0;
    struct umt_mapping *mapping = buffer->mapping;
    if (!mapping)
        return buffer;
    /* CUDA forbids earlier work to use stream-ordered memory. */
    mapping->blank_at = request->stream ? gate_submissions() : UINT64_MAX;
    bool may_prove_blank = !request->stream && !mapping->is_shared_block;
    if (buffer->host_bytes && (may_prove_blank || !device->has_tried_to_prepare) &&
        umt_backend_traits(session->settings.backend)->moves_data)
        prepare_to_move(session, device, mapping);
    return buffer;
}

struct umt_allocation *memory_allocate(struct session *session,
                                       const struct memory_request *request)
{
    if (memory_heap_is_full())
        return NULL;
    struct umt_tracked_object *object = memory_next_object(session);
    struct umt_buffer *buffer = memory_take(session, request, object);
    if (!buffer)
        return NULL;
    struct umt_allocation allocation = {.address = buffer->address,
                                        .bytes = request->bytes,
                                        .host_bytes = UMT_MIN(buffer->host_bytes, request->bytes),
                                        .kind = UMT_MEMORY_DEVICE,
                                        .object = object,
                                        .device = request->device,
                                        .source = SOURCE_HEAP,
                                        .backing = buffer};
    /* Stream-ordered memory belongs to no context, unless it had to come from one. */
    return request->stream && buffer->mapping ? memory_track(session, allocation)
                                              : memory_track_here(session, allocation);
}

/* A program's own handles count from their creation, however often they are mapped. */
static uint64_t requested_bytes(const struct umt_allocation *allocation)
{
    return allocation->source == SOURCE_HEAP || allocation->charged_bytes ? allocation->bytes : 0;
}

struct umt_allocation *memory_track(struct session *session, struct umt_allocation allocation)
{
    /* What still seems to be there was freed in a way that has no hook, as by a module. */
    struct umt_allocation *stale;
    while ((stale = umt_allocations_find(&session->tracker, allocation.address, allocation.bytes)))
        memory_untrack(session, stale);
    if (!allocation.object)
        allocation.object = memory_next_object(session);
    pool_names_note(session, allocation.object);
    if (requested_bytes(&allocation)) {
        struct device *device = devices_get(session, allocation.device);
        device->requested_bytes += allocation.bytes;
        umt_heap_charge(device->heap, (int64_t)allocation.charged_bytes);
    }
    if (allocation.kind == UMT_MEMORY_MANAGED) {
        struct umt_subject subject = subject_of(session, allocation.object, allocation.bytes);
        allocation.backing = umt_heap_adopt(devices_get(session, allocation.device)->heap, &subject,
                                            allocation.address);
    }
    return umt_allocations_add(&session->tracker, &allocation);
}

struct umt_allocation *memory_track_here(struct session *session, struct umt_allocation allocation)
{
    allocation.device = session->context->device;
    allocation.owner = session_owner(session, session->context->handle);
    return memory_track(session, allocation);
}

struct umt_buffer *memory_untrack(struct session *session, struct umt_allocation *allocation)
{
    struct device *device = session_find_device(session, allocation->device);
    struct umt_buffer *buffer = allocation->source == SOURCE_HEAP ? allocation->backing : NULL;
    if (requested_bytes(allocation)) {
        device->requested_bytes -= allocation->bytes;
        umt_heap_charge(device->heap, -(int64_t)allocation->charged_bytes);
    }
    if (allocation->kind == UMT_MEMORY_MANAGED && allocation->backing)
        umt_heap_release(device->heap, allocation->backing);
    if (allocation->pool)
        ((struct pool *)allocation->pool)->used_bytes -= allocation->bytes;
    blocks_forget(allocation->address, allocation->bytes);
    umt_allocations_remove(&session->tracker, allocation);
    return buffer;
}

CUresult memory_await_context(struct session *session, CUcontext context)
{
    const struct umt_driver *cu = &session->cu;
    if (session_is_capturing(session, context))
        return CUDA_ERROR_NOT_READY;
    CUevent all_work;
    CUresult result = quiet_point_mark(cu, context, &all_work);
    session_leave(session, CUDA_SUCCESS);
    umt_mutex_assert_none_held();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu->cuThreadExchangeStreamCaptureMode(&mode);
    if (result == CUDA_SUCCESS) {
        result = cu->cuEventSynchronize(all_work);
        cu->cuEventDestroy(all_work);
    } else if (result == CUDA_ERROR_NOT_SUPPORTED &&
               cu->cuCtxPushCurrent(context) == CUDA_SUCCESS) {
        result = cu->cuCtxSynchronize();
        cu->cuCtxPopCurrent(&context);
    }
    cu->cuThreadExchangeStreamCaptureMode(&mode);
    session_enter_anywhere();
    return result;
}

struct umt_allocation *memory_at(struct session *session, uint64_t address)
{
    struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && allocation->address == address ? allocation : NULL;
}

struct umt_buffer *memory_mapped_buffer(const struct umt_allocation *allocation)
{
    struct umt_buffer *buffer = allocation ? allocation->backing : NULL;
    return buffer && buffer->mapping ? buffer : NULL;
}

void memory_move_for(struct session *session, CUdevice ordinal, struct umt_policy_event event)
{
    struct device *device = devices_get(session, ordinal);
    device->has_overflowed = true;
    umt_heap_step(device->heap, event);
    umt_mapped_move(device->heap, gate_submissions());
}
