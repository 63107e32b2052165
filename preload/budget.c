#include "preload/budget.h"

#include "preload/devices.h"
#include "preload/memory.h"
#include "preload/quiet_point.h"
#include "preload/retired.h"
#include "support/size.h"

static const double PATIENCE_SECONDS = 2; /* for the quiet point at which other data make room */

/* No peak is noted, since the driver may yet refuse. */
static void reserve(struct device *device, int64_t bytes)
{
    umt_heap_step(device->heap, (struct umt_policy_event){UMT_ON_CHARGE, .change_bytes = bytes});
}

bool budget_reserve_sharing(CUdevice ordinal, uint64_t bytes, uint64_t shared_bytes,
                            const char *what)
{
    struct session *session = session_enter_anywhere();
    if (!session)
        return true;
    struct device *device = devices_get(session, ordinal);
    bytes = UMT_MIN(bytes, MAX_ALLOCATION_BYTES);
    retired_await(session, device, bytes, RETIRED_THRIFT_SECONDS);
    bool is_hard = umt_backend_traits(session->settings.backend)->has_hard_budget, is_quiet = false;
    if (is_hard && umt_heap_room(device->heap) < (int64_t)bytes &&
        bytes <= device->heap->options.policy.budget_bytes) {
        session_leave(session, CUDA_SUCCESS);
        is_quiet = quiet_point_begin(ordinal, PATIENCE_SECONDS);
        if (is_quiet) {
            retired_release_done(session, device, bytes);
            memory_move_for(session, ordinal,
                            (struct umt_policy_event){UMT_ON_ROOM, .bytes = bytes});
        } else {
            session_enter_anywhere();
        }
    }
    bool has_room = !is_hard || !session->settings.budget_bytes ||
                    umt_heap_room(device->heap) + (int64_t)shared_bytes >= (int64_t)bytes;
    if (has_room)
        reserve(device, (int64_t)bytes);
    else if (what)
        umt_tracker_warn(&session->tracker,
                         "%s of %s must lie on the device, and no room could be made in the budget "
                         "of %s; raise --budget",
                         what, umt_size_label(bytes).text,
                         umt_size_label(session->settings.budget_bytes).text);
    if (is_quiet)
        quiet_point_end(session);
    else
        session_leave(session, CUDA_SUCCESS);
    return has_room;
}

bool budget_reserve(CUdevice ordinal, uint64_t bytes, const char *what)
{
    return budget_reserve_sharing(ordinal, bytes, 0, what);
}

void budget_unreserve(struct session *session, CUdevice ordinal, uint64_t bytes)
{
    reserve(devices_get(session, ordinal), -(int64_t)UMT_MIN(bytes, MAX_ALLOCATION_BYTES));
}

struct budget_refund budget_defer_refund(struct device *device, int64_t room_bytes)
{
    struct budget_refund refund = {device, umt_heap_room(device->heap) - room_bytes};
    reserve(device, refund.bytes);
    return refund;
}

CUresult budget_refund(struct budget_refund refund, CUresult result)
{
    struct session *session = refund.bytes ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    reserve(refund.device, -refund.bytes);
    return session_leave(session, result);
}
