/* schedules.h: for the lower bound, the cheapest schedule of each block by itself: when it lies on
 * the device, given a price for holding it there. A dynamic program with two states for each block.
 */
#pragma once

#include "model/replay/pcie.h"

/* The least that a back end pays to move a block. Zeroed: blocks keep their place for life. */
struct umt_move_costs {
    bool moves;
    /* Pages come at their first use, even within an operation. Otherwise whole blocks move, between
     * operations. */
    bool pages;
    double block_seconds; /* to give 2 MiB a place on the device, and again to take it away */
    double unmap_seconds; /* to take 2 MiB from the CPU, which has written them */
};

struct umt_schedules {
    const struct umt_scenario *scenario;
    struct umt_move_costs costs;
    double mean_heat; /* the seconds that a byte costs if it is never on the device */

    /* By operation, and set by the caller: the price of a byte that lies on the device at its end,
     * and what a second of each of PCIe's limits counts. */
    double *prices;
    struct umt_pcie_load *weights;
    /* By operation: what the chosen schedules hold and ask of PCIe. At first, all is on the host.
     */
    double *held_bytes;
    struct umt_pcie_load *loads;

    struct umt_schedule_tables *tables;
};

void umt_schedules_open(struct umt_schedules *schedules, const struct umt_scenario *scenario,
                        struct umt_move_costs costs);
/* Chooses each block's schedule, and returns the sum of their costs. */
double umt_schedules_choose(struct umt_schedules *schedules);
void umt_schedules_close(struct umt_schedules *schedules);
