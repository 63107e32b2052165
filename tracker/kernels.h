/* kernels.h: from the handle that a program launches, to its name, parameters and probes. */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "tracker/state.h"

struct umt_parameter {
    size_t offset, bytes;
};

struct umt_tracked_kernel {
    uint32_t id;     /* of its name */
    uint64_t serial; /* no other has it, not even after this one is forgotten */
    const char *name;
    CUfunction function;
    UMT_VEC(struct umt_parameter) parameters;
    int static_shared_bytes;
    CUfunction instrumented; /* NULL if it is untraced */
    int instrumented_max_threads, instrumented_shared_bytes;
    bool repeatable;           /* its launch alone decides what it touches; see
                                  ptxrewrite/address_dependence.h */
    umt_fields address_fields; /* the bytes of parameters that take part in that */
};

/* `handle` is a CUfunction or a CUkernel. At first sight it is loaded, without the mutex. The
 * result lasts until umt_kernels_forget, which another thread may call whenever the mutex is let
 * go. */
struct umt_tracked_kernel *umt_kernels_find(struct umt_tracker *tracker,
                                            struct umt_context *context, CUfunction handle);
/* Loads its instrumented copy now. Loading may wait for running kernels, so programs whose kernels
 * wait for each other load them beforehand, and the copies must be there as well. */
void umt_kernels_prepare(struct umt_tracker *tracker, struct umt_context *context,
                         CUfunction handle);
/* The id of a kernel's name, recorded at first sight. `untraced` may be NULL. */
uint32_t umt_kernels_id(struct umt_tracker *tracker, const char *name, const char *untraced);
/* Whether the instrumented kernel can take such a launch; warns if not. */
bool umt_kernels_fit_instrumented(struct umt_tracker *tracker, struct umt_tracked_kernel *kernel,
                                  unsigned block_threads, unsigned shared_bytes);
/* For when handles may come to mean something else. */
void umt_kernels_forget(struct umt_tracker *tracker);
