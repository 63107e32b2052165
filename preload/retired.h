/* retired.h: freed buffers, until the GPU is done with them or a stream-ordered allocation takes
 * them again. All need the session's mutex. */
#pragma once

#include "preload/session.h"

/* The wait for freed memory that would only spare a place on the host. */
#define RETIRED_THRIFT_SECONDS 0.1

/* After the work now in `stream`; if that is NULL, after all the context's work. `object` is NULL
 * if it must not be reused. With a stream, it lets go of the mutex meanwhile. */
void retired_add(struct session *session, struct device *device, struct umt_buffer *buffer,
                 const struct umt_tracked_object *object, CUcontext context, CUstream stream);
/* One that work in this stream may use from now on, or NULL. */
struct umt_buffer *retired_reuse(struct session *session, const struct device *device,
                                 const struct umt_tracked_object *object, uint64_t bytes,
                                 CUstream stream);
/* Releases those that the GPU is done with, until the budget has so much room. True if it has, or
 * if waiting would bring no more. */
bool retired_release_done(struct session *session, struct device *device, uint64_t room_bytes);
/* For a context whose work has ended. */
void retired_release_all(struct session *session, CUcontext context);
/* Goes on releasing until `bytes` fit, for at most so long, and lets go of the mutex meanwhile. */
void retired_await(struct session *session, struct device *device, uint64_t bytes, double seconds);
