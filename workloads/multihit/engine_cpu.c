#include <stdlib.h>

#include "support/memory.h"
#include "workloads/multihit/exhaustive.h"
#include "workloads/multihit/pruned.h"

struct cpu_engine {
    struct mh_engine engine;
    struct mh_pass pass;
};

static void cpu_load(struct mh_engine *engine, const struct mh_pass *pass)
{
    ((struct cpu_engine *)engine)->pass = *pass;
}

/* This thread's share of the tasks, inside a parallel region. */
static struct mh_best share_exhaustive(struct mh_pass pass, struct mh_tasks tasks)
{
    struct mh_best best = mh_best_none();
#pragma omp for schedule(dynamic, 8) nowait
    for (uint64_t i = 0; i < tasks.count; i++)
        mh_exhaustive_task(&pass, pass.hits - pass.held_rows, tasks.first + i * tasks.stride,
                           &best);
    return best;
}

static struct mh_best share_pruned(struct mh_pass pass, struct mh_tasks tasks)
{
    struct mh_best best = mh_best_none();
    struct mh_scratch scratch = {umt_calloc(mh_masks_length(&pass), sizeof *scratch.masks),
                                 umt_calloc(mh_lists_length(&pass), sizeof *scratch.lists)};
#pragma omp for schedule(dynamic) nowait
    for (uint64_t i = 0; i < tasks.count; i++)
        mh_pruned_task(&pass, tasks.first + i * tasks.stride, scratch, &best);
    free(scratch.masks);
    free(scratch.lists);
    return best;
}

static struct mh_best cpu_run(struct mh_engine *engine, struct mh_tasks tasks)
{
    struct mh_pass pass = ((struct cpu_engine *)engine)->pass;
    struct mh_best best = mh_best_none();
#pragma omp parallel
    {
        struct mh_best own =
            pass.inner_loops ? share_exhaustive(pass, tasks) : share_pruned(pass, tasks);
#pragma omp critical
        mh_best_merge(&best, own);
    }
    return best;
}

static void cpu_free(struct mh_engine *engine)
{
    free(engine);
}

struct mh_engine *mh_engine_cpu(void)
{
    struct cpu_engine *cpu = umt_calloc(1, sizeof *cpu);
    cpu->engine = (struct mh_engine){.exhaustive_batch = 1 << 16,
                                     .pruned_batch = 1 << 12,
                                     .wanted_tasks = 1 << 9,
                                     .load = cpu_load,
                                     .run = cpu_run,
                                     .free = cpu_free};
    return &cpu->engine;
}
