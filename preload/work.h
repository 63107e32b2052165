/* work.h: a launch on its way to the driver: the policy hears of it, data move if that pays, and
 * the tracker records it. */
#pragma once

#include "preload/session.h"
#include "tracker/launches.h"

/* For a kernel or a graph. It passes the gate and takes the session's mutex itself. */
CUresult work_launch(const struct umt_launch_call *call);

/* Brings about a quiet point, as patiently as for a move, and leaves the gate closed. False, with
 * the gate as it was, if none came. */
bool work_close_gate(void);

/* These two need the mutex. A copy moves nothing, but tells the policy what is worth keeping. */
void work_note_copy(struct session *session, const struct umt_copy *copy);
void work_forget_context(const struct umt_context *context);
