#include "model/replay/pcie.h"

#include <math.h>

/* The least that a launch or a copy takes. */
#define START_SECONDS 4e-6
/* Of an untraced kernel: how much faster than the card's memory L2 can feed it, the most passes
 * that it is trusted to make, and how much slower than whole lines its accesses may cross PCIe. */
#define CACHE_GAIN 2
#define MOST_PASSES 64
#define SCATTERING_LOSS 3

static double share_past(double reach_bytes, double bytes)
{
    return bytes > reach_bytes ? 1 - reach_bytes / bytes : 0;
}

/* How much other memory is used between two lookups of this block: little, if it is a hot one. */
static double distance_bytes(const struct umt_block_use *use, struct umt_spread spread)
{
    if (!use->lasting || !use->traffic.lookups)
        return 0;
    return UMT_MIN(spread.blocks, spread.lookups / use->traffic.lookups) * UMT_BLOCK_BYTES;
}

/* Each direction takes so many bytes and so many requests, and slows the other by a share. */
struct umt_pcie_load umt_pcie_load_of(const struct umt_machine *machine,
                                      const struct umt_block_use *use, struct umt_spread spread)
{
    const struct umt_traffic *traffic = &use->traffic;
    double distance = distance_bytes(use, spread);
    double far_share = share_past(machine->near_bytes, distance);
    double slowness = far_share + (1 - far_share) / machine->near_gain;
    double reading = UMT_MAX(traffic->read_sectors * UMT_SECTOR_BYTES / machine->read_bytes,
                             slowness * traffic->reads / machine->read_requests);
    double writing = UMT_MAX(traffic->write_sectors * UMT_SECTOR_BYTES / machine->write_bytes,
                             slowness * traffic->writes / machine->write_requests);
    double atomics = slowness * traffic->atomics / machine->atomics;
    double hindrance = 1 / UMT_MIN(machine->update_share, 1) - 1;
    double misses = share_past(machine->translated_bytes, distance) * traffic->lookups;
    return (struct umt_pcie_load){{
        [UMT_LIMIT_READING] = reading + hindrance * writing + atomics,
        [UMT_LIMIT_WRITING] = writing + hindrance * reading + atomics,
        [UMT_LIMIT_TRANSLATING] = misses / machine->translations,
        [UMT_LIMIT_WAITING] = traffic->trips / machine->round_trips,
    }};
}

void umt_pcie_load_add(struct umt_pcie_load *sum, struct umt_pcie_load load, double share)
{
    for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
        sum->seconds[limit] += share * load.seconds[limit];
}

double umt_pcie_seconds(struct umt_pcie_load load)
{
    double seconds = 0;
    for (int limit = 0; limit < UMT_PCIE_LIMITS; limit++)
        seconds = UMT_MAX(seconds, load.seconds[limit]);
    return seconds;
}

double umt_overlap(double base, double pcie)
{
    return sqrt(base * base + pcie * pcie);
}

/* What PCIe cost in the run that gave the times. Without a plan, an allocation's end is what
 * goes to the host. */
static double recorded_pcie_seconds(const struct umt_machine *machine,
                                    const struct umt_trace *trace, const struct umt_trace_op *op)
{
    struct umt_pcie_load load = {0};
    umt_each_use (use, trace, op) {
        const struct umt_trace_allocation *allocation =
            &trace->allocations.items[use->visit.allocation];
        if (allocation->host_bytes &&
            use->visit.block * UMT_BLOCK_BYTES + allocation->host_bytes >= allocation->bytes)
            umt_pcie_load_add(&load, umt_pcie_load_of(machine, use, (struct umt_spread){0}), 1);
    }
    return umt_pcie_seconds(load);
}

double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_trace_op *op)
{
    double rate = umt_on_cpu(op) ? machine->to_device_bytes : machine->device_bytes;
    double estimate = START_SECONDS + op->bytes / rate;
    if (!op->seconds)
        return estimate;
    if (!op->host_placed)
        return op->seconds;
    /* Where PCIe took most of the time, what is left is mostly the error of the model. */
    double pcie = recorded_pcie_seconds(machine, trace, op);
    if (pcie > op->seconds / 2)
        return fmin(estimate, op->seconds);
    return sqrt(op->seconds * op->seconds - pcie * pcie);
}

/* Library kernels keep the card's memory busy, so their time tells their traffic. A time that was
 * taken with data on the host tells only that the traffic was no greater. */
double umt_traffic_scale(const struct umt_scenario *scenario, const struct umt_trace_op *op)
{
    if (!op->untraced)
        return 1;
    double passes = 1;
    if (op->seconds && op->bytes) {
        double per_second = scenario->machine->device_bytes / op->bytes;
        double busy = (op->seconds - START_SECONDS) * op->occupancy * per_second;
        passes = fmin(1, op->seconds * CACHE_GAIN * per_second);
        if (!op->host_placed || scenario->guess >= UMT_GUESS_MOST)
            passes = fmax(passes, fmin(busy, MOST_PASSES));
    }
    if (scenario->guess == UMT_GUESS_LEAST)
        return fmin(1, passes / 2);
    return scenario->guess >= UMT_GUESS_MOST ? SCATTERING_LOSS * passes : passes;
}
