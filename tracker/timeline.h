/* timeline.h: events in the order of their submission, written as the GPU completes them.
 *
 * A thread of its own waits for the GPU and the disk, so the program waits for neither. Any thread
 * may add. Every call accepts NULL, which stands for "nothing is recorded". */
#pragma once

#include "support/text.h"
#include "tracker/pending_event.h"

struct umt_timeline;

struct umt_timeline_options {
    const char *path; /* if it exists, this process's id goes before the extension */
    uint64_t stop_launches, stop_gpu_ns;
    /* Returns the last event, and may still add CUPTI's. It runs at the close, or on the timeline's
     * thread when one of those limits is reached; the process then ends with status 0. */
    struct umt_end (*prepare_end)(void);
};

struct umt_timeline *umt_timeline_open(const struct umt_driver *cu,
                                       const struct umt_timeline_options *options,
                                       struct umt_error *err);

/* Both stamp the time. The text of a message or kernel span is copied; other strings must last.
 * CUPTI's events wait for no kernel, so a run that is killed in a long one keeps its faults. */
void umt_timeline_add(struct umt_timeline *timeline, const struct umt_event *event);
void umt_timeline_add_pending(struct umt_timeline *timeline,
                              const struct umt_pending_event *pending);

/* Tells of the source lines that a module's probes may name. */
void umt_timeline_add_source_lines(struct umt_timeline *timeline, const struct umt_text *ptx);

/* The timeline drains the counters of a context from the first call to the second. That one waits
 * for the context's own work, as its destruction would, but not for a GPU that is stuck. */
void umt_timeline_attach(struct umt_timeline *timeline, struct umt_context *context);
void umt_timeline_detach(struct umt_timeline *timeline, struct umt_context *context);

/* False once events are dropped: after the close, or when the heap was full. */
bool umt_timeline_is_open(const struct umt_timeline *timeline);

/* Writes what is left, unless the GPU is stuck, then the end. Later events are dropped. */
void umt_timeline_close(struct umt_timeline *timeline);
