/* submission.h: the calls that one launch makes on its stream. Any of them may block, so they are
 * made without the tracker's mutex. */
#pragma once

#include "tracker/state.h"

/* The call that the program made, in whichever form, able to launch another kernel. */
struct umt_launch_call {
    CUlaunchConfig config; /* its stream is never 0 */
    CUfunction handle;     /* NULL for a graph */
    void **parameters, **extra;
    CUresult (*launch)(const struct umt_launch_call *call);
    void *driver_function;
    CUgraphExec graph;
};

/* In the order in which they reach the stream. All but `call` may be NULL. */
struct umt_submission {
    CUevent awaited;
    struct umt_stopwatch *watch; /* goes around the call */
    const struct umt_launch_call *call;
    const struct umt_counted_launch *counted; /* is drained, even if the call fails */
    CUevent recorded;                         /* if it succeeds */
    bool is_drained;                          /* set by umt_submit */
};

/* With probes, the caller has claimed the stream: a launch shares its counters with the stream's
 * next, so nothing may come between it and its drain. */
CUresult umt_submit(struct umt_tracker *tracker, struct umt_submission *submission);
