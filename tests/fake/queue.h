/* queue.h: streams, and the work that waits in them. Callers hold the lock.
 *
 * Work runs some time after it is submitted, in an order that FAKE_SEED chooses among those that
 * streams and events allow: now and then at any driver call, while a thread queries or waits, and
 * on a thread of the fake's own once the program has made no call for a while. A wait ends as soon
 * as its own work has, and lets go of the lock while that work is blocked.
 *
 * Times are simulated. Work starts when all that it follows has ended, and no earlier than the end
 * of the last work that the host had waited for. Streams do not slow each other. */
#pragma once

#include "tests/fake/fake.h"

struct fake_work {
    /* False if it is blocked, to be tried again. NULL for work that only keeps order. */
    bool (*run)(struct fake_work *work);
    const char *name;
    bool may_block; /* it lets go of the lock to wait for the host, so no caller may run it */

    uint64_t to, from, bytes; /* a value to set or to wait for stands in `from` */
    unsigned variant;         /* a memset's bytes an element; a wait's flags */
    CUDA_KERNEL_NODE_PARAMS kernel;
    void *data; /* owned: a kernel's parameters, or what a copy took from pageable memory */
    size_t data_bytes;

    /* Set by the queue. */
    CUstream stream;
    struct fake_work *next;
    UMT_VEC(struct fake_work *) follows;
    uint64_t clock_ns;     /* simulated: its start, and then its end */
    uint64_t first_run_ns; /* real */
    int references;
    bool is_running, is_done;
};

struct CUstream_st {
    CUcontext context;
    uint64_t id;
    unsigned flags;
    bool is_destroyed;
    bool is_umtunes;                /* the preload library made it for its own use */
    struct fake_work *first, *last; /* `last` stays when it is done */
    struct fake_capture *capture;
};

extern _Thread_local bool fake_default_is_per_thread;

CUstream fake_new_stream(CUcontext context, unsigned flags);
void fake_end_streams(CUcontext context);
/* Replaces a default stream's name by the stream, and checks it and its context. */
CUresult fake_resolve(CUstream *stream);

/* Puts a copy of the work in a resolved stream. The result lasts until the lock is let go. */
struct fake_work *fake_enqueue(CUstream stream, const struct fake_work *work);
/* The same for any stream; one that is capturing puts the copy in its graph. */
CUresult fake_submit(CUstream stream, const struct fake_work *work);
/* A mark, in no stream's way, that is done when all that the context now holds is. */
struct fake_work *fake_mark_context(CUcontext context);
void fake_follow(struct fake_work *work, struct fake_work *earlier);
/* Points *holder to the work, which may be NULL, and lets go of what it held. */
void fake_hold(struct fake_work **holder, struct fake_work *work);

/* These take NULL as done, and return the sticky error of the work's context. */
CUresult fake_wait(struct fake_work *work);
CUresult fake_query(struct fake_work *work);
CUresult fake_wait_for_context(CUcontext context);
/* Waits as long as new work in the resolved stream would. */
CUresult fake_wait_for_stream(CUstream stream);
/* With the quirk short-queues, as if a stream's queue held one piece of work. */
CUresult fake_wait_for_room(CUstream stream);
/* With the quirk loading-waits, as when loading code needs the current context to be idle. */
void fake_wait_to_load(void);

void fake_on_call(void);
/* Gives the program's work a better chance to run, where that would show a fault. */
void fake_tempt_work(void);
void fake_forget_work(void); /* in the child of a fork */

/* The work that is running on this thread. */
struct fake_work *fake_running(void);
/* Ends it, and leaves its context with a sticky error. */
_Noreturn void fake_fault(uint64_t address, const char *why);

/* capture.c. Each of these breaks the captures that forbid the call. */
CUresult fake_forbid_in_capture(const char *call); /* "unsafe": the modes decide */
CUresult fake_forbid_any_capture(CUcontext context, const char *call);
CUresult fake_forbid_captured(CUstream stream, const char *call); /* a resolved one */
/* For a call that would make the legacy stream depend on a capture. */
CUresult fake_forbid_implicit(CUstream stream);
CUresult fake_break_capture(struct fake_capture *capture, const char *call);
CUresult fake_capture_work(struct fake_capture *capture, const struct fake_work *work);
CUresult fake_join_capture(struct fake_capture *capture, CUstream stream);
