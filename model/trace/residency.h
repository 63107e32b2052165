/* residency.h: when in a launch a block must be on the GPU, and how often it would have to come
 * back.
 *
 * The recorded bins are those of a run without faults, and sampled. So the clock is first turned
 * into work done, which pauses and stragglers do not change, and counts are taken by the block. */
#pragma once

#include "model/trace/operations.h"

struct umt_progress_curve {
    double done[UMT_PROGRESS_BINS + 1]; /* the share of a launch's work, when each bin begins */
    double sample_rate;                 /* its bins come from one warp step in so many, or more */
};

/* Sums over the pages of a block. */
struct umt_block_tally {
    double accesses, bytes, sectors, lines, steps;
    /* Over those that were sampled. A span is the share of the work from first use to last. */
    double sampled_pages, serial_steps, span;
    uint32_t bins;
};

struct umt_draft {
    struct umt_block_use use;
    struct umt_block_tally tally;
};

struct umt_progress_curve umt_progress_curve_of(const struct umt_launch *launch,
                                                unsigned sample_rate);
void umt_block_tally_add(struct umt_block_tally *tally, const struct umt_page_use *page,
                         const struct umt_progress_curve *curve);
/* Fills `bins`, `repeats`, `lasting` and `is_private` for the blocks of one allocation. A thread
 * makes `depth` accesses in a row. */
void umt_residency_settle(struct umt_draft *drafts, size_t count,
                          const struct umt_progress_curve *curve, double depth);
