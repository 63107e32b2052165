/* emit_code.h: a plan as Unified Memory calls, in C that also compiles as C++. */
#pragma once

#include <stdio.h>

#include "model/predict.h"

/* Of a searched plan's predicted gain, what its code keeps. */
#define UMT_CODE_SHARE 0.9

/* The fewest calls that keep `share` of the gain; with 1, the whole plan. `recording` is the first
 * of the scenario's trace. Returns text for the caller to free, or NULL. */
char *umt_emit_code(const struct umt_scenario *scenario, const struct umt_plan *plan,
                    const char *recording, double share, struct umt_error *err);
