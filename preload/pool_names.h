/* pool_names.h: in a recording, the blocks of a framework's pool are parts of their segment, under
 * names that a Python user knows. A block is first named after the module or the line that made it;
 * pool_names.py later finds those that are parameters, gradients and the optimizer's state. */
#pragma once

#include "preload/session.h"
#include "tracker/allocations.h"

/* Any thread may call these two, without the session's mutex. They are cheap if nothing records. */
void pool_names_tensor_allocated(uint64_t address, uint64_t bytes);
void pool_names_freed(uint64_t address, uint64_t bytes);

/* For each allocation from the driver. */
void pool_names_note(struct session *session, const struct umt_tracked_object *object);
