/* memory.h: the program's allocations: from the request, through a back end's heap, to the tracker.
 * A function that takes the session needs its mutex; the others take it, and may wait. */
#pragma once

#include "preload/session.h"
#include "tracker/allocations.h"

/* Past this a size cannot be rounded up safely, and no machine holds it. */
#define MAX_ALLOCATION_BYTES (UINT64_C(1) << 56)

/* Where an allocation's memory came from: umt_allocation.source. */
enum source {
    SOURCE_DRIVER, /* the program's own call got it; `backing` is NULL, or the heap's umt_buffer */
    SOURCE_HEAP,   /* `backing` is its umt_buffer */
    SOURCE_OWN_VIEW,  /* the program's mapping of a handle from the heap; likewise */
    SOURCE_IMPORT,    /* another process's mapped buffer, opened through CUDA IPC */
    SOURCE_EMULATION, /* pinned host memory in place of managed memory; see emulation.h */
};

struct memory_request {
    enum umt_request_kind kind;
    CUdevice device;
    uint64_t bytes;
    CUstream stream; /* if it is stream-ordered */
};

/* Takes over both strings, which name this thread's next allocation. */
void memory_name_next(char *name, char *group);
bool memory_has_next_name(void);
struct umt_tracked_object *memory_next_object(struct session *session);

/* Then a hook that would allocate answers out-of-memory, rather than end the process. */
bool memory_heap_is_full(void);

/* Both may let go of the mutex for a bounded time, while freed memory comes back. NULL, after a
 * warning, if there is no memory. The first tracks nothing. */
struct umt_buffer *memory_take(struct session *session, const struct memory_request *request,
                               const struct umt_tracked_object *object);
struct umt_allocation *memory_allocate(struct session *session,
                                       const struct memory_request *request);

/* Its object is found here if it is NULL, and its `charged_bytes` count against the budget. */
struct umt_allocation *memory_track(struct session *session, struct umt_allocation allocation);
/* The same for one that ends with the current context. */
struct umt_allocation *memory_track_here(struct session *session, struct umt_allocation allocation);
/* Ends an allocation. If it came from SOURCE_HEAP, its buffer is then the caller's. */
struct umt_buffer *memory_untrack(struct session *session, struct umt_allocation *allocation);
/* The wait that cudaFree makes, with the mutex let go; it reports a kernel that has failed. During
 * a capture it would break the graph, and gives CUDA_ERROR_NOT_READY. */
CUresult memory_await_context(struct session *session, CUcontext context);

/* The live allocation that starts there, or NULL. */
struct umt_allocation *memory_at(struct session *session, uint64_t address);
/* NULL unless umtune mapped the allocation's memory. */
struct umt_buffer *memory_mapped_buffer(const struct umt_allocation *allocation);

/* At a quiet point: gives the policy an event that calls for moves, and makes them. */
void memory_move_for(struct session *session, CUdevice ordinal, struct umt_policy_event event);
