/* local_search.h: for Unified Memory, change one group's or object's policy at a time, and keep
 * each change that helps. The objects without a policy of their own are packed into the budget. */
#pragma once

#include "model/search/candidates.h"

void umt_local_search(struct umt_candidates *candidates);
