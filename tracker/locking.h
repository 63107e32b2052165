/* locking.h: let go of the tracker's mutex around driver calls that may wait for the GPU.
 *
 * A launch waits on a full queue or under CUDA_LAUNCH_BLOCKING, and loading code may wait for the
 * kernels that are running. That work may need another thread to get through a hook. Meanwhile the
 * current context stays, but whatever else was looked up in the tracker may be freed. */
#pragma once

#include "tracker/state.h"

/* The first gives what the second takes. Between them, of the tracker only what its owner has set
 * may be read. */
struct umt_context *umt_tracker_unlock(struct umt_tracker *tracker);
void umt_tracker_relock(struct umt_tracker *tracker, struct umt_context *current);

/* Keeps others from one stream, graph or kernel while the mutex is not held. It lives on its
 * thread's stack. All three calls need the mutex. */
struct umt_claim {
    uint64_t key; /* 0 claims nothing */
    struct umt_claim *next;
};

bool umt_claim_must_wait(const struct umt_tracker *tracker, const struct umt_claim *claim);
/* Waits, without the mutex, for the earlier claims with its key. */
void umt_claim_take(struct umt_tracker *tracker, struct umt_claim *claim);
void umt_claim_release(struct umt_tracker *tracker, struct umt_claim *claim);

/* Waits, without the mutex, until a claim is released or a context loses its last user. It keeps
 * no context, so the caller has to set the current one again. */
void umt_tracker_await_change(struct umt_tracker *tracker);
