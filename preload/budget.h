/* budget.h: room in the budget for memory that cannot move, while the driver gives or takes it.
 * A function that takes the session needs its mutex; the others take it, and may wait. */
#pragma once

#include "preload/session.h"

/* Moves other data out until the budget has room for memory that cannot move, and keeps that room
 * from other threads. If it cannot, and the user gave that budget, it warns of `what` and returns
 * false. The caller gives the room back once the driver has answered, as it charges what it got. */
bool budget_reserve(CUdevice ordinal, uint64_t bytes, const char *what);
/* The same, but it does not fail for lack of `shared_bytes`, which are counted and may serve too.
 */
bool budget_reserve_sharing(CUdevice ordinal, uint64_t bytes, uint64_t shared_bytes,
                            const char *what);
void budget_unreserve(struct session *session, CUdevice ordinal, uint64_t bytes);

/* Room in the budget that is kept from other threads until the driver has really freed it. */
struct budget_refund {
    struct device *device; /* may be NULL */
    int64_t bytes;
};

/* `room_bytes` is the heap's room before the memory was forgotten. Needs the mutex. */
struct budget_refund budget_defer_refund(struct device *device, int64_t room_bytes);
/* Returns `result`. */
CUresult budget_refund(struct budget_refund refund, CUresult result);
