/* MPI's own handler ends the job on any error, so no result is checked. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/multihit/ranks.h"

static bool joined;
static MPI_Datatype best_type;
static MPI_Op merge_operation;

static void merge_bests(void *from, void *into, int *count, MPI_Datatype *type)
{
    (void)type;
    /* The buffers hold bytes, which MPI need not align. */
    for (size_t at = 0; at < *count * sizeof(struct mh_best); at += sizeof(struct mh_best)) {
        struct mh_best best, other;
        memcpy(&best, (char *)into + at, sizeof best);
        memcpy(&other, (char *)from + at, sizeof other);
        mh_best_merge(&best, other);
        memcpy((char *)into + at, &best, sizeof best);
    }
}

/* Outside a launcher, MPI_Init would start a daemon, and take longer than most searches. */
static bool under_launcher(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
}

struct mh_ranks mh_ranks_join(void)
{
    joined = under_launcher();
    if (!joined)
        return (struct mh_ranks){.count = 1};
    int threading, count, own, own_on_node;
    MPI_Comm node;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, own, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &own_on_node);
    MPI_Comm_free(&node);
    MPI_Type_contiguous(sizeof(struct mh_best), MPI_BYTE, &best_type);
    MPI_Type_commit(&best_type);
    MPI_Op_create(merge_bests, true, &merge_operation);
    return (struct mh_ranks){count, own, own_on_node};
}

void mh_ranks_leave(void)
{
    if (!joined)
        return;
    MPI_Op_free(&merge_operation);
    MPI_Type_free(&best_type);
    MPI_Finalize();
}

void mh_ranks_merge(struct mh_best *best)
{
    if (joined)
        MPI_Allreduce(MPI_IN_PLACE, best, 1, best_type, merge_operation, MPI_COMM_WORLD);
}

void mh_ranks_sum(double *values, uint32_t count)
{
    if (joined)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

void mh_ranks_copy_from_first(void *bytes, uint32_t count)
{
    if (joined)
        MPI_Bcast(bytes, (int)count, MPI_BYTE, 0, MPI_COMM_WORLD);
}
