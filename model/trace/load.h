/* load.h: read a recording into a trace. */
#pragma once

#include "plans/plan.h"

struct umt_trace;

struct umt_trace_options {
    const struct umt_plan *plan; /* its groups outrank the recorded ones; may be NULL */
    const char *phase;           /* count only the work inside this phase; NULL: all */
    /* NULL, or for each recording one of the same program without probes, to give its times. */
    const char *const *base_paths;
    unsigned ranks_per_gpu; /* 0: spread evenly over the recorded machine's GPUs */
    bool samples;           /* of a very long run, only some stretches; see sample.h */
    bool sizes_only; /* leave out all work, for the peak and a size profile; needs no probes */
};

/* Appends one process's operations. */
bool umt_trace_add_recording(struct umt_trace *trace, const char *path,
                             const struct umt_trace_options *options, struct umt_error *err);
