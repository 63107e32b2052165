/* cpu_touches.h: the process's one record of the CPU's touches of emulated managed memory. */
#pragma once

#include "tracker/state.h"
#include "tracker/touches.h"

/* Opens it at the first call, which needs the session's mutex. */
struct umt_touches *cpu_touches_open(struct umt_tracker *tracker, struct umt_error *err);
/* Call it ahead of any event that the CPU's touches must precede. */
void cpu_touches_record(void);
/* Between two pinned ranges the driver copies with the CPU, which is no touch by the program. */
void cpu_touches_forget(const struct umt_copy *copy);
