/* gate.h: what holds other threads while data move.
 *
 * Every call that submits GPU work, or gives the driver an address outside the session's mutex,
 * passes through it. Any number of threads may be inside. It comes before the session's mutex. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void gate_enter(void);
/* For a thread that has submitted no work since it entered. */
void gate_step_out(void);
void gate_leave(void);
/* After work whose range is certain, and has been given to blocks_keep. */
void gate_leave_bounded(void);

/* Waits until no thread is inside, and keeps all out; false if that takes past the deadline, which
 * is on umt_monotonic_seconds's clock. This thread may still enter, and close it again. */
bool gate_close(double deadline);
void gate_open(void);

/* How many calls have left it. While this stands still, no new work touches memory. */
uint64_t gate_submissions(void);
/* Those of them whose work may touch any memory. */
uint64_t gate_unbounded_submissions(void);

/* Something gives the GPU work or an address that umtune cannot hold, so no quiet point may come
 * from now on. `what` must last. */
void gate_note_bypass(const char *what);
/* NULL, or the last that was noted. */
const char *gate_bypass(void);
