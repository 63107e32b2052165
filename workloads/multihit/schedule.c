#include "workloads/multihit/schedule.h"

#include <math.h>
#include <stdlib.h>

#include "support/memory.h"
#include "workloads/multihit/combination.h"

/* The tasks whose last fixed gene is `gene`. */
struct level {
    uint32_t gene;
    uint64_t first_task, work_before;
    uint64_t tasks, work_each;
};

struct shape {
    uint32_t genes, fixed_genes, inner_loops;
};

static struct level level_at(struct shape shape, uint32_t gene, uint64_t work_before)
{
    return (struct level){gene, mh_choose(gene, shape.fixed_genes), work_before,
                          mh_choose(gene, shape.fixed_genes - 1),
                          mh_choose(shape.genes - 1 - gene, shape.inner_loops)};
}

static uint64_t work_through(struct level level)
{
    return level.work_before + level.tasks * level.work_each;
}

/* How many of the level's tasks bring the work closest to `goal`. */
static uint64_t tasks_nearest(struct level level, uint64_t goal)
{
    return level.work_each ? (goal - level.work_before + level.work_each / 2) / level.work_each : 0;
}

struct mh_schedule mh_schedule_make(enum mh_scheduler scheduler, uint32_t genes,
                                    uint32_t fixed_genes, uint32_t inner_loops, uint32_t parts)
{
    struct mh_schedule schedule = {parts, umt_calloc(parts + 1, sizeof(uint64_t)),
                                   umt_calloc(parts, sizeof(uint64_t))};
    uint64_t all_tasks = mh_choose(genes, fixed_genes), work_given = 0;
    uint64_t all_work = mh_choose(genes, fixed_genes + inner_loops);
    if (all_work == 0)
        return schedule;
    bool by_work = scheduler == MH_EQUI_AREA;
    struct shape shape = {genes, fixed_genes, inner_loops};
    struct level level = level_at(shape, 0, 0);
    for (uint32_t part = 0; part < parts; part++) {
        uint64_t goal = (__uint128_t)(by_work ? all_work : all_tasks) * (part + 1) / parts;
        while ((by_work ? work_through(level) : level.first_task + level.tasks) < goal)
            level = level_at(shape, level.gene + 1, work_through(level));
        uint64_t taken = by_work ? tasks_nearest(level, goal) : goal - level.first_task;
        schedule.starts[part + 1] = level.first_task + taken;
        schedule.work[part] = level.work_before + taken * level.work_each - work_given;
        work_given += schedule.work[part];
    }
    return schedule;
}

double mh_schedule_imbalance(const struct mh_schedule *schedule)
{
    double mean = 0, furthest = 0;
    for (uint32_t part = 0; part < schedule->parts; part++)
        mean += (double)schedule->work[part] / schedule->parts;
    for (uint32_t part = 0; part < schedule->parts; part++)
        furthest = fmax(furthest, fabs((double)schedule->work[part] - mean));
    return mean > 0 ? furthest / mean : 0;
}

void mh_schedule_free(struct mh_schedule *schedule)
{
    free(schedule->starts);
    free(schedule->work);
    *schedule = (struct mh_schedule){0};
}
