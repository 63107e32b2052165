/* engine.h: the CPU or GPU that carries out the tasks of a search.
 *
 * A pass over the combinations is cut into numbered tasks: see exhaustive.h and pruned.h. An engine
 * runs any range of them, and returns the best combination that they saw. */
#pragma once

#include "workloads/multihit/cohort.h"
#include "workloads/multihit/combination.h"

UMT_BEGIN_C

struct mh_pass {
    struct mh_matrix tumors, normals; /* the tumours that are not yet covered */
    uint32_t hits;
    /* Exhaustive passes alone. */
    uint32_t inner_loops; /* genes that a task varies: 1 or 2. It is 0 in a pruned pass */
    uint32_t held_rows;   /* fixed genes whose rows a task reads only once */
    /* Pruned passes alone. */
    int32_t need;          /* combinations in fewer tumours are passed over */
    const uint32_t *roots; /* the genes in `need` tumours or more, rising */
    uint32_t root_count;
    uint32_t slices; /* tasks that share a first gene */
};

struct mh_tasks {
    uint64_t first, count, stride;
};

/* What the GPU's first kernel leaves for the second: one result a block, or one a thread. */
enum mh_reduction { MH_REDUCE_BY_BLOCK, MH_REDUCE_BY_THREAD };

struct mh_engine {
    /* The most tasks to a run: few enough to show progress, and enough to fill the machine. */
    uint64_t exhaustive_batch, pruned_batch;
    uint64_t wanted_tasks; /* a pruned pass is sliced until it has about so many */
    /* Every pass has the same genes, normals, hits and loops, and no more tumours than the first.
     * Its arrays last until the next load. */
    void (*load)(struct mh_engine *engine, const struct mh_pass *pass);
    struct mh_best (*run)(struct mh_engine *engine, struct mh_tasks tasks);
    void (*free)(struct mh_engine *engine);
};

struct mh_engine *mh_engine_cpu(void);
/* On the current card. Only in builds with CUDA. */
struct mh_engine *mh_engine_gpu(enum mh_reduction reduction);

UMT_END_C
