#include "model/link.h"

#include <math.h>

/* The least that a launch or a copy takes. */
#define START_SECONDS 4e-6

double umt_link_seconds(const struct umt_machine *machine, const struct umt_use *use,
                        double miss_share)
{
    const struct umt_traffic *traffic = &use->traffic;
    double reading = traffic->read_sectors * UMT_SECTOR_BYTES / machine->read_bytes;
    double writing = traffic->write_sectors * UMT_SECTOR_BYTES / machine->write_bytes;
    double moving = UMT_MAX(reading, traffic->reads / machine->read_requests) +
                    UMT_MAX(writing, traffic->writes / machine->write_requests) +
                    traffic->atomics / machine->atomics;
    if (!use->lasting || !miss_share)
        return moving;
    double requests = traffic->reads + traffic->writes + traffic->atomics;
    return fmax(moving, miss_share * requests / machine->translations);
}

double umt_translation_miss_share(const struct umt_machine *machine, double blocks)
{
    double bytes = blocks * UMT_BLOCK_BYTES;
    return bytes > machine->translated_bytes ? 1 - machine->translated_bytes / bytes : 0;
}

double umt_overlap(double base, double link)
{
    return sqrt(base * base + link * link);
}

/* What the link cost in the run that gave the times. Without a plan, an allocation's end is what
 * goes to the host. */
static double recorded_link_seconds(const struct umt_machine *machine,
                                    const struct umt_trace *trace, const struct umt_step *step)
{
    double seconds = 0;
    umt_each_use (use, trace, step) {
        const struct umt_allocation *allocation = &trace->allocations.items[use->visit.allocation];
        if (allocation->host_bytes &&
            use->visit.block * UMT_BLOCK_BYTES + allocation->host_bytes >= allocation->bytes)
            seconds += umt_link_seconds(machine, use, 0);
    }
    return seconds;
}

double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_step *step)
{
    double rate = umt_on_cpu(step) ? machine->to_device_bytes : machine->device_bytes;
    double estimate = START_SECONDS + step->bytes / rate;
    if (!step->seconds)
        return estimate;
    if (!step->host_placed)
        return step->seconds;
    /* Where the link took most of the time, what is left is mostly the error of the model. */
    double link = recorded_link_seconds(machine, trace, step);
    if (link > step->seconds / 2)
        return fmin(estimate, step->seconds);
    return sqrt(step->seconds * step->seconds - link * link);
}
