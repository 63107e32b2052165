/* emulation.h: in no-managed mode, pinned host memory serves for a program's own Unified Memory.
 * With probes, the CPU's touches of it are recorded. All need the session's mutex. */
#pragma once

#include "hints/own_advice.h"
#include "preload/memory.h"

struct emulated {
    struct umt_own_advice advice;
    bool is_watched;
};

CUresult emulation_allocate(struct session *session, CUdeviceptr *address, size_t bytes);
/* NULL if the allocation is, or is of another kind. */
struct emulated *emulation_of(const struct umt_allocation *allocation);
/* Ends the allocation. The GPU must be done with it. */
void emulation_release(struct session *session, struct umt_allocation *allocation);
