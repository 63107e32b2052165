#include "preload/memory.h"

#include "preload/annotations.h"
#include "preload/promotion.h"
#include "preload/unified.h"
#include "support/size.h"

/* Past this a size cannot be rounded up safely, and no machine holds it. */
#define MAX_ALLOCATION_BYTES (UINT64_C(1) << 56)

static struct umt_tracked_object *next_object(struct session *session)
{
    struct annotation given = annotations_take_name();
    struct umt_tracked_object *object =
        umt_tracker_object(&session->tracker, given.name, given.group);
    free(given.name);
    free(given.group);
    return object;
}

struct umt_subject memory_subject(const struct session *session,
                                  const struct umt_tracked_object *object, uint64_t bytes)
{
    const char *name = object->stated.name;
    return (struct umt_subject){.name = name,
                                .group = umt_plan_group(&session->plan, name, object->stated.group),
                                .nth = object->allocations + 1,
                                .bytes = bytes};
}

static bool is_requested_of_card(const struct umt_allocation *allocation)
{
    return allocation->kind == UMT_MEMORY_DEVICE || allocation->kind == UMT_MEMORY_MAPPED;
}

struct umt_allocation *memory_track(struct session *session, struct umt_allocation allocation)
{
    /* What still seems to be there was freed in a way that has no hook: by a graph, or a module. */
    struct umt_allocation *stale;
    while ((stale = umt_allocations_find(&session->tracker, allocation.address, allocation.bytes)))
        memory_release(session, stale, NULL);
    allocation.context = session->context;
    if (!allocation.object)
        allocation.object = next_object(session);
    if (is_requested_of_card(&allocation)) {
        struct card *card = session_card(session, allocation.context);
        card->requested_bytes += allocation.bytes;
        umt_pinned_charge(card->pinned, (int64_t)allocation.charged_bytes);
    }
    promotion_allocated(session, &allocation);
    return umt_allocations_add(&session->tracker, &allocation);
}

CUresult memory_allocate(struct session *session, CUdeviceptr *address, size_t bytes)
{
    if (bytes > MAX_ALLOCATION_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct umt_tracked_object *object = next_object(session);
    struct umt_subject subject = memory_subject(session, object, bytes);
    struct umt_error err;
    memory_reclaim(session);
    if (promotion_applies(session, &subject))
        return promotion_allocate(session, object, address, bytes);
    struct umt_buffer *buffer =
        umt_pinned_allocate(session_card(session, session->context)->pinned, &subject, &err);
    if (!buffer) {
        umt_tracker_warn(&session->tracker, "cannot allocate %s for %s: %s",
                         umt_size_label(bytes).text, subject.name, err.message);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *address = buffer->address;
    memory_track(session, (struct umt_allocation){.address = buffer->address,
                                                  .bytes = bytes,
                                                  .host_bytes = buffer->host_bytes,
                                                  .kind = UMT_MEMORY_DEVICE,
                                                  .object = object,
                                                  .source = SOURCE_PINNED,
                                                  .backing = buffer});
    return CUDA_SUCCESS;
}

struct umt_allocation *memory_at(struct session *session, uint64_t address)
{
    struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && allocation->address == address ? allocation : NULL;
}

static void retire(struct session *session, const struct umt_allocation *allocation,
                   CUstream stream)
{
    const struct umt_driver *cu = &session->cu;
    struct retired retired = {allocation->backing, allocation->address, allocation->context, NULL};
    if (stream && cu->cuEventCreate(&retired.last_use, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS)
        cu->cuEventRecord(retired.last_use, stream);
    umt_vec_push(&session->retired, retired);
}

bool memory_release(struct session *session, struct umt_allocation *allocation, CUstream stream)
{
    enum source source = allocation->source;
    if (is_requested_of_card(allocation)) {
        struct card *card = session_card(session, allocation->context);
        card->requested_bytes -= allocation->bytes;
        umt_pinned_charge(card->pinned, -(int64_t)allocation->charged_bytes);
    }
    promotion_freeing(session, allocation);
    if (source == SOURCE_PINNED || source == SOURCE_PROMOTED)
        retire(session, allocation, stream);
    else if (source == SOURCE_STAND_IN)
        unified_release_stand_in(session, allocation);
    umt_allocations_remove(&session->tracker, allocation);
    return source != SOURCE_DRIVER;
}

/* This is the wait that cudaFree itself makes. During a capture it would break the graph. */
static bool reclaim(struct session *session, const struct retired *retired)
{
    const struct umt_driver *cu = &session->cu;
    if (session->captures)
        return false;
    CUcontext popped;
    cu->cuCtxPushCurrent(retired->context->handle);
    if (retired->last_use) {
        cu->cuEventSynchronize(retired->last_use);
        cu->cuEventDestroy(retired->last_use);
    } else if (retired->buffer && !retired->buffer->is_plain) {
        cu->cuCtxSynchronize();
    }
    if (retired->buffer)
        umt_pinned_free(session_card(session, retired->context)->pinned, retired->buffer);
    else
        cu->cuMemFree(retired->address);
    cu->cuCtxPopCurrent(&popped);
    return true;
}

void memory_reclaim(struct session *session)
{
    while (session->retired.count && reclaim(session, &session->retired.items[0]))
        umt_vec_remove(&session->retired, 0);
}
