#include "preload/holds.h"

#include "preload/devices.h"
#include "preload/memory.h"
#include "preload/quiet_point.h"

/* The range works where it lies, so the wait for a quiet point is short. */
static const double PATIENCE_SECONDS = 0.1;

/* The part of a range that lies in this allocation, as an event. */
static struct umt_policy_event range_event(enum umt_policy_event_type type,
                                           const struct umt_allocation *allocation,
                                           uint64_t address, uint64_t bytes)
{
    uint64_t begin = UMT_MAX(address, allocation->address);
    uint64_t end = UMT_MIN(address + bytes, allocation->address + allocation->bytes);
    return (struct umt_policy_event){type, memory_mapped_buffer(allocation)->number,
                                     .offset = begin - allocation->address, .bytes = end - begin};
}

void holds_add(struct session *session, uint64_t address, uint64_t bytes, hold_list *holds)
{
    uint64_t cursor = address;
    for (struct umt_allocation *allocation;
         (allocation = umt_range_next(&session->tracker.live, &cursor)) &&
         allocation->address < address + bytes;) {
        if (!memory_mapped_buffer(allocation))
            continue;
        allocation->is_held = true;
        struct hold hold = {devices_get(session, allocation->device)->heap,
                            range_event(UMT_ON_HOLD, allocation, address, bytes)};
        umt_heap_step(hold.heap, hold.event);
        if (holds)
            umt_vec_push(holds, hold);
    }
}

void holds_undo(hold_list *holds)
{
    umt_vec_each (hold, holds) {
        hold->event.type = UMT_ON_UNHOLD;
        umt_heap_step(hold->heap, hold->event);
    }
    umt_vec_free(holds);
}

static bool lies_on_host(const struct umt_allocation *allocation, uint64_t address, uint64_t bytes)
{
    const struct umt_buffer *buffer = memory_mapped_buffer(allocation);
    uint64_t begin = buffer ? buffer->offset + address - allocation->address : 0;
    if (buffer)
        umt_vec_each (chunk, &buffer->mapping->chunks)
            if (!chunk->device && chunk->offset < begin + bytes &&
                begin < chunk->offset + chunk->bytes)
                return true;
    return false;
}

bool holds_fetch(uint64_t address, uint64_t bytes)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return false;
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    bool is_needed = lies_on_host(allocation, address, bytes);
    CUdevice ordinal = is_needed ? allocation->device : 0;
    session_leave(session, CUDA_SUCCESS);
    if (!is_needed || !quiet_point_begin(ordinal, PATIENCE_SECONDS))
        return !is_needed;
    allocation = umt_allocations_find(&session->tracker, address, 1);
    if (memory_mapped_buffer(allocation) && allocation->device == ordinal)
        memory_move_for(session, ordinal, range_event(UMT_ON_FETCH, allocation, address, bytes));
    quiet_point_end(session);
    return true;
}
