/* schedule.h: cut the tasks of an exhaustive pass into consecutive parts, one for each GPU.
 *
 * A task's work is its number of combinations, which falls as its last fixed gene rises. So parts
 * of equally many tasks (equi-distance) are far from even, and parts of equal work (equi-area) grow
 * longer. Tasks with the same last fixed gene are alike, which makes the cut O(genes + parts). */
#pragma once

#include <stdint.h>

enum mh_scheduler { MH_EQUI_AREA, MH_EQUI_DISTANCE };

struct mh_schedule {
    uint32_t parts;
    uint64_t *starts; /* parts + 1: part p is the tasks from starts[p] to before starts[p + 1] */
    uint64_t *work;   /* of each part */
};

/* `genes` choose (`fixed_genes` + `inner_loops`) must be below UINT64_MAX. */
struct mh_schedule mh_schedule_make(enum mh_scheduler scheduler, uint32_t genes,
                                    uint32_t fixed_genes, uint32_t inner_loops, uint32_t parts);
/* How far the part that is furthest from the mean work lies from it, as a share of the mean. */
double mh_schedule_imbalance(const struct mh_schedule *schedule);
/* Accepts a zeroed schedule. */
void mh_schedule_free(struct mh_schedule *schedule);
