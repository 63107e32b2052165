/* lock.h: the parts of UMTUNE_NO_MANAGED that refuse. They work with or without a session.
 *
 * Under the lock no managed request reaches the driver. An allocation is served from pinned memory
 * (unified.h); a pool or a module cannot be, so it is refused. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True, after saying why, if the lock is on and the image declares a __managed__ variable or cannot
 * be read. `size` may be SIZE_MAX. */
bool lock_refuses_image(const void *image, size_t size);
