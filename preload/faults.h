/* faults.h: `record --faults`: CUPTI's Unified Memory and kernel records, into the timeline.
 *
 * Records are kept as they come; recording/attribution.h makes sense of them. CUPTI is started
 * when cuInit returns, the one order that NVIDIA's sample shows. If it fails, the program runs on.
 */
#pragma once

#include "tracker/tracker.h"

/* Once the recording is open. Tries CUPTI again if need be, and warns if it cannot be had. */
void faults_record(struct umt_tracker *tracker);
/* Fetches every record, finished or not: before a context ends, and before the recording does.
 * The caller waits for the GPU first. */
void faults_flush(void);
