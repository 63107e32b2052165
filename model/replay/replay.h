/* replay.h: one prediction, by a back end's model. */
#pragma once

#include "model/backend_model.h"

/* Fails if the budget cannot hold what must stay on the device. */
bool umt_replay(const struct umt_backend_model *model, const struct umt_scenario *scenario,
                const struct umt_plan *plan, struct umt_prediction *prediction,
                struct umt_error *err);
/* Its elapsed seconds alone; infinity if it fails. */
double umt_replay_elapsed(const struct umt_backend_model *model,
                          const struct umt_scenario *scenario, const struct umt_plan *plan);
/* Fills in `elapsed_by_guess`, by a few more replays if some kernel is untraced. */
void umt_replay_range(const struct umt_backend_model *model, const struct umt_plan *plan,
                      struct umt_prediction *prediction);
