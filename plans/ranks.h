/* ranks.h: this process's place in a job, as torchrun, Open MPI, MPICH or Slurm's srun tells it. */
#pragma once

#include <stdint.h>

struct umt_ranks {
    uint64_t rank;
    uint64_t in_job, on_node; /* at least 1 */
    uint64_t gpus_on_node;    /* of which a rank may see only its own; 0: unknown */
};

struct umt_ranks umt_ranks_find(void);
