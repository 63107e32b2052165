/* link.h: the time that a step takes, with some of its data in host memory. */
#pragma once

#include "model/machine.h"
#include "model/steps.h"

/* The link carries bytes both ways at once, and takes only so many requests, of any size. */
enum umt_link_limit { UMT_LIMIT_READING, UMT_LIMIT_WRITING, UMT_LIMIT_REQUESTS, UMT_LINK_LIMITS };

/* The seconds that some traffic needs by each limit. Loads add up, and the largest sum decides. */
struct umt_link_load {
    double seconds[UMT_LINK_LIMITS];
};

/* Of a use whose block is on the host, where `lasting_blocks` are in lasting use. The more of them,
 * the more of their requests miss in address translation. */
struct umt_link_load umt_link_load_of(const struct umt_machine *machine, const struct umt_use *use,
                                      double lasting_blocks);
void umt_link_load_add(struct umt_link_load *sum, struct umt_link_load load, double share);
double umt_link_seconds(struct umt_link_load load);

/* A step's time with all its data on the device. */
double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_step *step);

/* The time of a step that keeps the card busy for `base`, and the link for `link`. It is convex,
 * and scales with its arguments, so applied to two sums it bounds the sum over steps from below. */
double umt_overlap(double base, double link);
