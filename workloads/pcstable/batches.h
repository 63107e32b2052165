/* batches.h: a level from 2 on, as a queue of batches of whole centres, for both GPU engines. */
#pragma once

#include "workloads/pcstable/workers.h"

struct pc_batch_source {
    uint32_t variables;
    uint64_t budget; /* of one worker */
    /* Either the host has the correlations, and a centre must fit the budget, */
    const double *on_host;
    /* or each worker has them, and the budget only sizes the batches. */
    const double *on_gpu[PC_MOST_GPUS];
};

void pc_batches_test(struct pc_team *team, const struct pc_batch_source *source,
                     struct pc_level *level);
