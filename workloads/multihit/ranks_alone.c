/* The one rank of a build without MPI. */
#include <stdlib.h>
#include <string.h>

#include "workloads/common/messages.h"
#include "workloads/multihit/ranks.h"

struct mh_ranks mh_ranks_join(void)
{
    const char *count = getenv("OMPI_COMM_WORLD_SIZE");
    if (count && strcmp(count, "1") != 0)
        umt_die("this build has no MPI; install libopenmpi-dev and build again");
    return (struct mh_ranks){.count = 1};
}

void mh_ranks_leave(void)
{
}

void mh_ranks_merge(struct mh_best *best)
{
    (void)best;
}

void mh_ranks_sum(double *values, uint32_t count)
{
    (void)values, (void)count;
}

void mh_ranks_copy_from_first(void *bytes, uint32_t count)
{
    (void)bytes, (void)count;
}
