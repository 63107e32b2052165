/* faults.h: `record --faults`: CUPTI's Unified Memory and kernel records, into the timeline.
 *
 * Records are kept as they come; recording/attribution.h makes sense of them. CUPTI is started
 * when cuInit returns, the one order that NVIDIA's sample shows. If it fails, the program runs on.
 */
#pragma once

#include "tracker/tracker.h"

/* Whether CUPTI traces. If it was not ready at cuInit, this tries again. */
bool faults_start(void);
/* After that, once the recording has begun. Warns if CUPTI cannot be had. */
void faults_record(struct umt_tracker *tracker);
/* Fetches every record, finished or not: before a context ends, and before the recording does.
 * The caller waits for the GPU first. */
void faults_flush(void);
