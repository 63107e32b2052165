/* quiet_point.h: a moment at which the program has no GPU work outstanding, and can submit none.
 *
 * No wait is without a bound: a kernel that stays resident, a collective or a stream that waits for
 * the host may need the very call that is being held. The caller is outside the gate, and does not
 * hold the session's mutex. */
#pragma once

#include "preload/session.h"

/* The session, with a context of that GPU current; or NULL if no quiet point came in time. */
struct session *quiet_point_begin(CUdevice ordinal, double patience_seconds);
void quiet_point_end(struct session *session);
/* The same, but other threads stay held until gate_open. */
void quiet_point_end_closed(struct session *session);

/* Whether the event came, or failed, by a time on umt_monotonic_seconds's clock. */
bool quiet_point_await(const struct umt_driver *cu, CUevent event, double deadline);
/* An event after all the work now in a context, which must not be capturing. */
CUresult quiet_point_mark(const struct umt_driver *cu, CUcontext context, CUevent *event);

/* For the contexts that a program makes itself. These need no session. */
void quiet_point_add_context(CUcontext context);
bool quiet_point_remove_context(CUcontext context); /* false if it is none of them */
