/* session.h: umtune's state inside one process of the program.
 *
 * It starts at the first hooked call that has a context, so a process without CUDA is left alone,
 * and its recording closes at exit. One lock guards it, taken by session_enter; the timeline's own
 * locks come after it. A hook that gets no session calls the driver as the program asked. */
#pragma once

#include "driver/gpu.h"
#include "hints/ballast.h"
#include "hints/pinned.h"
#include "plans/settings.h"
#include "tracker/tracker.h"

/* What each GPU has to itself. */
struct card {
    struct umt_gpu gpu;
    struct umt_pinned *pinned;
    struct umt_managed *managed; /* NULL under `pinned` */
    struct umt_ballast *ballast;
    struct umt_context *ballast_context;
    uint64_t requested_bytes; /* live, wherever they lie */
};

/* A freed buffer that the GPU may still be using. */
struct retired {
    struct umt_buffer *buffer; /* NULL for promoted memory */
    CUdeviceptr address;
    struct umt_context *context;
    CUevent last_use; /* NULL: any work of the context */
};

struct session {
    struct umt_settings settings;
    struct umt_plan plan;
    struct umt_driver cu;
    struct umt_tracker tracker;
    struct umt_host_pool host;
    struct umt_map cards;      /* by device */
    struct umt_map pool_kinds; /* by CUmemoryPool: an enum umt_memory_kind */
    UMT_VEC(struct retired) retired;
    unsigned captures; /* stream captures under way */
    uint64_t ballast_bytes;
    struct umt_context *context; /* the current one of the thread that holds the lock, or NULL */
};

/* NULL inside another hook, in a forked child, and without a current context. */
struct session *session_enter(void);
/* The same for a call that needs no context, once the driver is initialised. */
struct session *session_enter_anywhere(void);
/* The same, but never starts a session. */
struct session *session_enter_if_started(void);
/* The same as session_enter, for a launch or a copy: NULL, with no lock taken, if they are left
 * alone. */
struct session *session_enter_for_work(void);
/* Returns `result`, for `return session_leave(session, result)`. */
CUresult session_leave(struct session *session, CUresult result);

/* The card of a context, set up at first use, when that context must be current. */
struct card *session_card(struct session *session, const struct umt_context *context);

/* Prints a line on standard error, with or without a session. */
void session_say(const char *format, ...) UMT_PRINTF(1);
