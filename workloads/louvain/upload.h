/* upload.h: copy ordinary host memory to the GPU at nearly the link's speed.
 *
 * The driver passes such memory through pinned buffers on one thread, which for a large graph takes
 * longer than clustering it. Here all threads fill one buffer while the other is sent. */
#pragma once

#include <stddef.h>

#include "support/linkage.h"

UMT_BEGIN_C

/* Returns when the copy is done. */
void upload_bytes(void *to, const void *from, size_t bytes);

UMT_END_C
