/* repeats.h: keep a long run's trace small. Once it is large, a step that is much like an earlier
 * one takes that one's uses, and gives up its own. */
#pragma once

#include "model/steps.h"

/* For the trace's last step, when it is whole. `earlier` holds a step's index + 1 by its shape. */
void umt_fold_repeat(struct umt_trace *trace, struct umt_map *earlier);
