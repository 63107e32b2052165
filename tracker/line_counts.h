/* line_counts.h: how often each source line accesses each allocation.
 *
 * All the accesses of a launch to a span count for the one line that its probes drew, with odds in
 * proportion to that line's part in them. So the sums are right on average. A zeroed one is empty.
 */
#pragma once

#include "ptxrewrite/source_lines.h"
#include "recording/live.h"
#include "tracker/pending_event.h"

struct umt_line_counts {
    struct umt_source_lines lines; /* the owner adds those of each module */
    struct umt_live live;
    umt_stretches stretches;
    struct umt_map accesses; /* by allocation << 32 | the line's key */
    /* By `pages_id`: what such a launch adds to those, until an allocation begins or ends. */
    struct umt_map launches;
    size_t launch_entries; /* of all those */
};

/* Takes every event, in order. */
void umt_line_counts_add(struct umt_line_counts *counts, const struct umt_event *event);
/* Hands out what was counted since the last call. */
void umt_line_counts_emit(struct umt_line_counts *counts, umt_event_sink *sink, void *receiver);
