/* context.h: what the tracker keeps for one CUDA context: counters, and events to time work with.
 */
#pragma once

#include <pthread.h>

#include "support/mutex.h"
#include "support/vec.h"
#include "tracker/counters.h"

struct umt_context {
    const struct umt_driver *cu;
    CUcontext handle;
    CUdevice device;
    struct umt_counters *_Atomic counters; /* NULL without probes, and while they are made */
    unsigned unlocked_users;               /* threads that use it without the tracker's mutex */
    struct umt_mutex spare_mutex;          /* the timeline's thread gives events back */
    UMT_VEC(CUevent) spare_events;
    /* The start of the latest work that was dated, for the timeline's thread alone. */
    CUevent anchor;
    uint64_t anchor_ns;
};

struct umt_context *umt_context_create(const struct umt_driver *cu, CUcontext handle,
                                       CUdevice device);
/* Call it while the context still exists, once no stopwatch of it is left. */
void umt_context_destroy(struct umt_context *context);

/* The clock of events. */
uint64_t umt_realtime_ns(void);

/* Times work on a stream by the GPU's clock, without waiting for it. A zeroed one reads 0. */
struct umt_stopwatch {
    struct umt_context *context;
    CUevent start, stop;
    uint64_t submitted_ns; /* by that clock, before `start` was recorded */
};

enum umt_stopwatch_state { UMT_STOPWATCH_RUNNING, UMT_STOPWATCH_DONE, UMT_STOPWATCH_BROKEN };

struct umt_stopwatch umt_stopwatch_start(struct umt_context *context, CUstream stream);
void umt_stopwatch_stop(struct umt_stopwatch *watch, CUstream stream);
enum umt_stopwatch_state umt_stopwatch_read(const struct umt_stopwatch *watch, uint64_t *ns);
/* For one that is done: when its work began, by that clock. It cannot be read afterwards. */
uint64_t umt_stopwatch_date(struct umt_stopwatch *watch);
void umt_stopwatch_release(struct umt_stopwatch *watch);
