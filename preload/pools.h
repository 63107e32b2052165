/* pools.h: the accounts of a program's stream-ordered pools, for the memory that umtune serves in
 * their place. All need the session's mutex. */
#pragma once

#include "recording/events.h"
#include "support/map.h"

#include <cuda.h>

struct pool {
    CUmemoryPool handle;
    /* UMT_MEMORY_DEVICE if umtune may serve its memory; MAPPED if that can be exported. */
    enum umt_memory_kind kind;
    CUdevice device;                 /* negative if unknown */
    uint64_t most_bytes;             /* 0: no limit */
    uint64_t used_bytes, peak_bytes; /* of what umtune served */
};

/* A pool that was not made in a hook is a device's default one. It lasts for good, as its memory
 * may outlive its handle. */
struct pool *pools_find(CUmemoryPool handle);
void pools_add(CUmemoryPool handle, const CUmemPoolProps *properties);
void pools_forget(CUmemoryPool handle);
