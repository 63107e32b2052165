/* session.h: umtune's state inside one process of the program.
 *
 * It starts at the first hooked call that has a context, so a process without CUDA is left alone,
 * and its recording closes at exit. One mutex guards it, taken by session_enter. A hook that gets
 * no session calls the driver as the program asked. */
#pragma once

#include "driver/gpu.h"
#include "hints/ballast.h"
#include "hints/heap.h"
#include "plans/settings.h"
#include "tracker/tracker.h"

/* What each GPU has to itself. */
struct device {
    CUdevice ordinal;
    struct umt_gpu gpu;
    struct umt_heap *heap;
    struct umt_ballast *ballast;
    CUcontext ballast_context;
    uint64_t requested_bytes;  /* what the program holds, wherever it lies */
    bool has_overflowed;       /* some of that has lain on the host */
    bool has_tried_to_prepare; /* for moves */
};

/* A freed buffer that the GPU may still be using, or that is kept for reuse. */
struct retired {
    struct umt_buffer *buffer;
    struct device *device;
    const struct umt_tracked_object *object; /* NULL: it is not to be reused */
    CUcontext context;                       /* of its last use */
    unsigned long long stream;               /* its id */
    CUevent last_use;                        /* NULL: any work of the context */
};

struct capture {
    uint64_t stream;
    CUcontext context;
};

struct session {
    struct umt_settings settings;
    struct umt_plan plan;
    struct umt_driver cu;
    struct umt_tracker tracker;
    struct umt_host_pool host;
    UMT_VEC(struct device *) devices; /* those in use */
    UMT_VEC(struct retired) retired;  /* oldest first */
    UMT_VEC(struct capture) captures; /* under way */
    struct umt_map green_contexts;    /* the primary context of each */
    bool has_synchronous_buffers;     /* the program has set SYNC_MEMOPS on a mapped one */
    uint64_t ballast_bytes, held_ns;
    struct umt_context *context; /* the current one of the thread that holds the mutex, or NULL */
};

/* NULL inside another hook, in a forked child, and without a current context. */
struct session *session_enter(void);
/* The same for a call that needs no context, once the driver is initialised. */
struct session *session_enter_anywhere(void);
/* The same, but never starts a session. */
struct session *session_enter_if_started(void);
/* The same as session_enter, but NULL, with no mutex taken, while these are left alone. */
struct session *session_enter_for_launch(void);
struct session *session_enter_for_copy(void);
/* Returns `result`, for `return session_leave(session, result)`. */
CUresult session_leave(struct session *session, CUresult result);

/* NULL if it is not in use. */
struct device *session_find_device(const struct session *session, CUdevice ordinal);
/* The context that owns what is allocated in this one: for a green context, the primary. */
CUcontext session_owner(const struct session *session, CUcontext context);
bool session_is_capturing(const struct session *session, CUcontext owner);
/* The primary context if it is active, else NULL. No reference is kept. */
CUcontext session_primary(const struct session *session, CUdevice ordinal);
