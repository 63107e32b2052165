/* recorder.h: opens this process's recording, with the description of the run. */
#pragma once

#include "driver/gpu.h"
#include "plans/plan.h"
#include "plans/settings.h"
#include "tracker/tracker.h"

/* If the file cannot be opened it says so, and the program runs unrecorded. `prepare_end` is as in
 * umt_timeline_options. */
void recorder_start(struct umt_tracker *tracker, const struct umt_settings *settings,
                    const struct umt_plan *plan, const struct umt_gpu *gpu,
                    struct umt_end (*prepare_end)(void));
