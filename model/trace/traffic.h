/* traffic.h: from what a launch did to a page, to what it would ask of PCIe.
 *
 * The card's L2 cache does not keep host memory, so each warp step sends a request for each line,
 * unless it is a read that its own SM's L1 cache serves. */
#pragma once

#include "model/trace/operations.h"

/* What a page's cost depends on in the launch around it. */
struct umt_launch_shape {
    double depth;          /* accesses that a thread makes one after another */
    double lines;          /* that all warp steps touch; 0 for a log, which is taken at its word */
    double threads, warps; /* that run at once */
    double blocks, sms;    /* in all, and the SMs that they run on */
    double atomics;        /* by all its threads */
    /* Whose atomics collide at once, each in words of its own. One page's are taken to be one
     * block's, so these are few if a few pages have most. */
    double colliding_blocks;
    bool is_tiled; /* its blocks keep what they reuse in shared memory */
};

struct umt_launch_shape umt_launch_shape_of(const struct umt_launch *launch);

/* The share of a large card that the launch can keep busy; 1 if its grid is unknown. */
double umt_occupancy_of(const struct umt_launch *launch);

/* Adds `share` of the page's traffic, which falls on `bytes` of it. */
void umt_traffic_add(struct umt_traffic *traffic, const struct umt_page_use *page, double share,
                     uint64_t bytes, const struct umt_launch_shape *shape);

static inline double umt_sum_of_kinds(const uint64_t counts[UMT_ACCESS_KINDS])
{
    return (double)(counts[UMT_READ] + counts[UMT_WRITE] + counts[UMT_ATOMIC]);
}
