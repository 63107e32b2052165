/* predictions.h: all that the report predicts of one job, from one reading of its recordings. */
#pragma once

#include "cli/common/command_line.h"

/* Prints one JSON object: `tune`'s, with the maps, each back end's curve and the call's own plan.
 */
bool umt_report_predictions(struct umt_call *call, bool all_launches, struct umt_error *err);
