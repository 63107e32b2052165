/* memory.h: what the hooks on allocating and freeing share. All need the session's lock. */
#pragma once

#include "preload/session.h"
#include "tracker/allocations.h"

/* Where an allocation's memory came from: umt_allocation.source. */
enum source {
    SOURCE_DRIVER,   /* the program's own call got it, and its own call frees it */
    SOURCE_PINNED,   /* the `pinned` back end; `backing` is its umt_buffer */
    SOURCE_STAND_IN, /* pinned host memory in place of managed memory, under the lock */
    SOURCE_PROMOTED, /* managed memory in place of device memory, from the `managed` back end */
};

/* How rules see an allocation of this object. */
struct umt_subject memory_subject(const struct session *session,
                                  const struct umt_tracked_object *object, uint64_t bytes);

/* What cudaMalloc does under umtune. */
CUresult memory_allocate(struct session *session, CUdeviceptr *address, size_t bytes);
/* Tracks an allocation of the current context. Its object is found here if it is NULL, and its
 * `charged_bytes` count against the budget. */
struct umt_allocation *memory_track(struct session *session, struct umt_allocation allocation);

/* The live allocation that starts there, or NULL. */
struct umt_allocation *memory_at(struct session *session, uint64_t address);
/* Ends an allocation and gives back what umtune took for it, after the work now in `stream` (NULL:
 * in any stream). True if that is all; false if the driver still has to free it. */
bool memory_release(struct session *session, struct umt_allocation *allocation, CUstream stream);
/* Frees the retired buffers, waiting for the GPU if need be. */
void memory_reclaim(struct session *session);
