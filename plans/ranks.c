#include "plans/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "support/numbers.h"

/* Each launcher comes before those inside whose job it may run: torchrun, MPI, Slurm. Slurm's
 * counts are those of the step, as a batch script has the job's too, and is one process. */
static const struct launcher {
    const char *rank, *in_job, *on_node;
} launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
};

static uint64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* A plain number, or Slurm's list by node: "4(x2),3" is 4, 4 and 3. */
static uint64_t count_on_node(const char *list)
{
    for (uint64_t node = number_in("SLURM_NODEID");;) {
        char *end;
        uint64_t count = strtoull(list, &end, 10);
        uint64_t repeats = strncmp(end, "(x", 2) == 0 ? strtoull(end + 2, &end, 10) : 1;
        end += strcspn(end, ",");
        if (node < repeats || !*end)
            return count;
        node -= repeats;
        list = end + 1;
    }
}

struct umt_ranks umt_ranks_find(void)
{
    struct umt_ranks ranks = {.gpus_on_node = number_in("SLURM_GPUS_ON_NODE")};
    for (size_t i = UMT_COUNT(launchers); i-- > 0;) {
        const struct launcher *launcher = &launchers[i];
        /* Alone, so plain a name as RANK may mean anything. */
        if (!getenv(launcher->rank) || (!i && !getenv(launcher->on_node)))
            continue;
        const char *on_node = getenv(launcher->on_node);
        ranks.rank = number_in(launcher->rank);
        ranks.in_job = number_in(launcher->in_job);
        if (on_node) /* srun --mpi=pmi2 gives MPICH's rank, and only Slurm's count */
            ranks.on_node = count_on_node(on_node);
    }
    ranks.on_node = UMT_MAX(ranks.on_node, 1);
    ranks.in_job = UMT_MAX(ranks.in_job, ranks.on_node);
    return ranks;
}
