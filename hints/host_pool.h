/* host_pool.h: pinned host memory for the virtual memory API, under a budget.
 *
 * Pinning is slow, about half a second a GiB, so chunks that come back are kept for reuse. The
 * budget makes an allocation fail with a message before the kernel kills the job. */
#pragma once

#include "driver/driver.h"
#include "support/numbers.h"
#include "support/vec.h"

/* Long runs are cut into chunks of this size, so that one run's chunks fit another. */
#define UMT_HOST_CHUNK_BYTES (64 * UMT_MIB)

struct umt_host_chunk {
    CUmemGenericAllocationHandle handle;
    uint64_t bytes;
    int numa_node;
};

struct umt_host_pool {
    const struct umt_driver *cu;
    uint64_t budget_bytes, used_bytes, peak_bytes, spare_bytes;
    UMT_VEC(struct umt_host_chunk) spare; /* oldest first */
};

/* What RAM and the cgroup allow now, less a margin for the program's own heap.
 * `root` is the folder that holds /proc and /sys: "", except in tests. */
uint64_t umt_host_memory_allowed(const char *root);

/* Counts host memory that is about to be pinned, by umt_host_pool_take or otherwise. */
bool umt_host_pool_charge(struct umt_host_pool *pool, uint64_t bytes, struct umt_error *err);
void umt_host_pool_refund(struct umt_host_pool *pool, uint64_t bytes);

/* Sets the handle of a chunk whose size and node are given. */
CUresult umt_host_pool_take(struct umt_host_pool *pool, struct umt_host_chunk *chunk);
void umt_host_pool_give_back(struct umt_host_pool *pool, struct umt_host_chunk chunk);
