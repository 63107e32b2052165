/* touches.h: host memory in which the CPU's touches can be seen, without signals.
 *
 * The memory is shared, so its data outlive the CPU's mappings. Those are dropped at each look, and
 * /proc/self/pagemap shows which have come back since, through the program or a system call.
 * userfaultfd's write protection tells reads from writes; without it (before Linux 6.7, or in a
 * container that forbids it) every touch counts as a write. Any thread may call. */
#pragma once

#include "tracker/timeline.h"

struct umt_touches;

struct umt_touches *umt_touches_open(struct umt_timeline *timeline, struct umt_error *err);
bool umt_touches_tell_reads(const struct umt_touches *touches);

/* Zeroed memory from the start of a page, or of a block if it fills one. NULL if there is none. */
void *umt_touches_map(struct umt_touches *touches, uint64_t bytes);
void umt_touches_unmap(struct umt_touches *touches, void *start);

/* Records what was touched since the last call. This one and the next accept NULL. */
void umt_touches_record(struct umt_touches *touches);
/* Forgets the touches within any range: they were the driver's, as it pinned or copied. */
void umt_touches_forget(struct umt_touches *touches, uint64_t address, uint64_t bytes);
