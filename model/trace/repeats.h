/* repeats.h: keep a long run's trace small. Once it is large, an operation that is much like an
 * earlier one takes that one's uses, and gives up its own. */
#pragma once

#include "model/trace/operations.h"

/* For the trace's last operation, when it is whole. `earlier` holds an operation's index + 1 by its
 * shape. */
void umt_fold_repeat(struct umt_trace *trace, struct umt_map *earlier);
