/* unified.h: a program's own Unified Memory. Under the lock, pinned host memory stands in for it,
 * and with probes the CPU's touches of it are recorded. */
#pragma once

#include "hints/own_advice.h"
#include "preload/memory.h"

/* The `backing` of SOURCE_STAND_IN. */
struct stand_in {
    struct umt_own_advice advice;
    bool is_watched;
};

/* Waits for the GPU, as cudaFree does. */
void unified_release_stand_in(struct session *session, struct umt_allocation *allocation);

/* Call it ahead of any event that the CPU's touches must precede. Neither needs a session. */
void unified_record_cpu_touches(void);
/* Between two pinned ranges the driver copies with the CPU, which is no touch by the program. */
void unified_forget_cpu_touches(const struct umt_copy *copy);
