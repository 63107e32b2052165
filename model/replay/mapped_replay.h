/* mapped_replay.h: replay a trace with chunks that change sides only at quiet points: between
 * launches if the back end moves data, and in any case to make room for what cannot move. */
#pragma once

#include "model/replay/cost_accumulator.h"

void umt_mapped_replay(struct umt_cost_accumulator *costs, const struct umt_plan *plan,
                       uint64_t budget_bytes);
