/* pcie.h: the time that an operation takes, with some of its data in host memory. */
#pragma once

#include "model/prediction.h"
#include "model/trace/operations.h"

/* PCIe carries traffic both ways at once. Missed translations and chains of accesses hold it up. */
enum umt_pcie_limit {
    UMT_LIMIT_READING,
    UMT_LIMIT_WRITING,
    UMT_LIMIT_TRANSLATING,
    UMT_LIMIT_WAITING,
    UMT_PCIE_LIMITS,
};

/* The seconds that some traffic needs by each limit. Loads add up, and the largest sum decides. */
struct umt_pcie_load {
    double seconds[UMT_PCIE_LIMITS];
};

/* The host's blocks that an operation has in lasting use, which compete for address translation. */
struct umt_spread {
    double blocks, lookups;
};

static inline void umt_spread_add(struct umt_spread *spread, const struct umt_block_use *use)
{
    spread->blocks += use->lasting;
    spread->lookups += use->lasting ? use->traffic.lookups : 0;
}

/* Of a use whose block is on the host. */
struct umt_pcie_load umt_pcie_load_of(const struct umt_machine *machine,
                                      const struct umt_block_use *use, struct umt_spread spread);
void umt_pcie_load_add(struct umt_pcie_load *sum, struct umt_pcie_load load, double share);
double umt_pcie_seconds(struct umt_pcie_load load);

/* An operation's time with all its data on the device. */
double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_trace_op *op);

/* How many times its uses' traffic the operation makes: 1, unless it is untraced. */
double umt_traffic_scale(const struct umt_scenario *scenario, const struct umt_trace_op *op);

/* The same for one of its uses. */
static inline double umt_use_scale(double traffic_scale, const struct umt_guessed_use *use)
{
    if (traffic_scale >= 1)
        return 1 + (traffic_scale - 1) * use->extra_passes;
    if (traffic_scale <= use->begin)
        return 0;
    return traffic_scale >= use->end ? 1 : (traffic_scale - use->begin) / (use->end - use->begin);
}

/* The time of an operation that keeps the card busy for `base`, and PCIe for `pcie`. It is convex,
 * and scales with its arguments, so applied to two sums it bounds the sum over operations from
 * below. */
double umt_overlap(double base, double pcie);
