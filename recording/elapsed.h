/* elapsed.h: the wall time in which a process had GPU work outstanding.
 *
 * Work is outstanding from its submission to its end. Where a recording lacks the time at which
 * work began, each stream is taken to run its work back to back, and streams not to wait for each
 * other. */
#pragma once

#include "recording/events.h"
#include "support/map.h"

/* A zeroed one is empty. */
struct umt_elapsed {
    uint64_t ns;
    uint64_t busy_until_ns;
    struct umt_map stream_ends; /* by stream */
};

/* Takes launches and copies in the recording's order, and ignores other events. Returns the
 * nanoseconds that this one adds. */
uint64_t umt_elapsed_add(struct umt_elapsed *elapsed, const struct umt_event *event);
void umt_elapsed_free(struct umt_elapsed *elapsed);
