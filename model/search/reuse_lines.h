/* reuse_lines.h: what a recording knows of reuse, as the lines of a plan from which the policy
 * starts. */
#pragma once

#include "model/prediction.h"

void umt_reuse_lines_add(struct umt_plan *plan, const struct umt_scenario *scenario);
