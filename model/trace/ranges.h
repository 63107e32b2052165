/* ranges.h: the ranges that the hooks would see for the trace's last operation. */
#pragma once

#include "model/trace/operations.h"
#include "plans/extents.h"
#include "recording/live.h"

struct umt_range_finder {
    struct umt_trace *trace;
    const struct umt_live *live; /* with the trace's numbers for ids, here and in pointers */
    struct umt_extents extents;
    struct umt_live parts; /* such as the tensors in a framework's pool; by the recording's ids */
};

struct umt_range_finder umt_range_finder_of(struct umt_trace *trace, const struct umt_live *live);
/* Forgets the parts of an allocation that has ended. */
void umt_ranges_end_parts(struct umt_range_finder *finder, const struct umt_alloc *whole);
void umt_ranges_of_pointers(struct umt_range_finder *finder, const struct umt_launch *launch);
/* For a launch whose parameters are unknown: each allocation that it touches, whole or from the
 * first block to the last. */
void umt_ranges_of_uses(struct umt_range_finder *finder, bool whole);
void umt_ranges_of_copy(struct umt_range_finder *finder, const struct umt_copy *copy);
void umt_range_finder_free(struct umt_range_finder *finder);
