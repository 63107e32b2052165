/* launches.h: launch an instrumented kernel in the original's place, and record the launch. */
#pragma once

#include "tracker/kernels.h"
#include "tracker/submission.h"

CUresult umt_launches_run(struct umt_tracker *tracker, struct umt_context *context,
                          const struct umt_launch_call *call);

/* Its parameters and a free place for the probes', as one block for the caller to free; NULL if one
 * is missing. */
void **umt_launches_copy_parameters(const struct umt_tracked_kernel *kernel,
                                    const struct umt_launch_call *call);

/* Appends every word of its parameters that may be a pointer. */
typedef UMT_VEC(uint64_t) umt_words;
void umt_launches_words(const struct umt_tracked_kernel *kernel, const struct umt_launch_call *call,
                        umt_words *words);
/* The record of an untraced launch. The caller frees its `pointed`. */
struct umt_launch umt_launches_describe(struct umt_tracker *tracker, struct umt_context *context,
                                        const struct umt_tracked_kernel *kernel,
                                        const struct umt_launch_call *call);

/* False if work on the stream goes into a graph, and so does not run now. */
bool umt_stream_is_live(const struct umt_driver *cu, CUstream stream);
uint32_t umt_stream_number(struct umt_tracker *tracker, CUstream stream);
