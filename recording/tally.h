/* tally.h: how a scan books allocations and work to objects, groups and kernels. */
#pragma once

#include "recording/scan_state.h"

void umt_tally_alloc(struct umt_scan *scan, const struct umt_alloc *alloc);
/* For the `on_end` of the scan's live index; `context` is the scan. */
void umt_tally_end(void *context, const struct umt_alloc *alloc);
void umt_tally_export(struct umt_scan *scan, uint64_t id);

/* A launch of the scan's latest kernel. */
void umt_tally_launch(struct umt_scan *scan, const struct umt_launch *launch);
void umt_tally_copy(struct umt_scan *scan, const struct umt_copy *copy);
/* Each allocation in the range gets its bytes there as this count. */
void umt_tally_range(struct umt_scan *scan, uint64_t address, uint64_t bytes, enum umt_stat stat);
/* `alloc` may be NULL, and `kernel` UMT_NO_KERNEL. */
void umt_tally_stats(struct umt_scan *scan, const struct umt_alloc *alloc, size_t kernel,
                     const struct umt_stats *stats);

void umt_tally_free(struct umt_scan *scan);
