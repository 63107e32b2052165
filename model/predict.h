/* predict.h: replay a trace under a plan and a budget. */
#pragma once

#include "model/prediction.h"

/* Fails if the budget cannot hold what must stay on the device. */
bool umt_predict(const struct umt_scenario *scenario, const struct umt_plan *plan,
                 struct umt_prediction *prediction, struct umt_error *err);
/* These two take one replay, and give infinity if the budget is too small to run in. */
double umt_elapsed_seconds(const struct umt_scenario *scenario, const struct umt_plan *plan);
/* The sum over all work, under another budget. */
double umt_seconds_within(const struct umt_scenario *scenario, const struct umt_plan *plan,
                          uint64_t budget_bytes);
