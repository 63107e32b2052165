/* pcie.h: the time that an operation takes, with some of its data in host memory. */
#pragma once

#include "model/prediction.h"
#include "model/trace/operations.h"

/* PCIe carries bytes both ways at once, and takes only so many requests, of any size. */
enum umt_pcie_limit { UMT_LIMIT_READING, UMT_LIMIT_WRITING, UMT_LIMIT_REQUESTS, UMT_PCIE_LIMITS };

/* The seconds that some traffic needs by each limit. Loads add up, and the largest sum decides. */
struct umt_pcie_load {
    double seconds[UMT_PCIE_LIMITS];
};

/* Of a use whose block is on the host, where `lasting_blocks` are in lasting use. The more of them,
 * the more of their requests miss in address translation. */
struct umt_pcie_load umt_pcie_load_of(const struct umt_machine *machine,
                                      const struct umt_block_use *use, double lasting_blocks);
void umt_pcie_load_add(struct umt_pcie_load *sum, struct umt_pcie_load load, double share);
double umt_pcie_seconds(struct umt_pcie_load load);

/* An operation's time with all its data on the device. */
double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_trace_op *op);

/* How many times its uses' traffic the operation makes: 1, unless it is untraced. */
double umt_traffic_scale(const struct umt_scenario *scenario, const struct umt_trace_op *op);

/* The same for one of its uses. */
static inline double umt_use_scale(double traffic_scale, float extra_passes)
{
    return traffic_scale > 1 ? 1 + (traffic_scale - 1) * extra_passes : traffic_scale;
}

/* The time of an operation that keeps the card busy for `base`, and PCIe for `pcie`. It is convex,
 * and scales with its arguments, so applied to two sums it bounds the sum over operations from
 * below. */
double umt_overlap(double base, double pcie);
