/* unified.h: a program's own Unified Memory. Under the lock, pinned host memory stands in for it.
 */
#pragma once

#include "preload/memory.h"

void unified_release_stand_in(struct session *session, struct umt_allocation *allocation);
