/* allocations.h: the live allocations, and the objects that they belong to. */
#pragma once

#include "tracker/state.h"

/* All the allocations that share a name. Kept for good. */
struct umt_tracked_object {
    struct umt_object stated;
    uint64_t allocations; /* so far */
    bool is_named;        /* and not called after its site */
};

struct umt_part {
    uint64_t id, address, bytes;
    const struct umt_tracked_object *block_of; /* NULL if the program named it */
};

struct umt_allocation {
    uint64_t id, address, bytes, host_bytes;
    enum umt_memory_kind kind;
    struct umt_tracked_object *object;
    CUdevice device;
    CUcontext owner;                /* the context with which it ends, or NULL */
    UMT_VEC(struct umt_part) parts; /* ascending; none overlaps another */
    struct umt_range_node range;
    /* The caller's: how the memory was obtained, and so how it goes back. */
    int source;
    void *backing;
    uint64_t charged_bytes;
    void *pool;             /* if it is stream-ordered */
    unsigned graph_holders; /* if a graph allocates it: executables, and launches that left it */
    bool is_held, is_synchronous;
};

/* `name` NULL: named after the call site. `group` may be NULL; the first one given stays. */
struct umt_tracked_object *umt_tracker_object(struct umt_tracker *tracker, const char *name,
                                              const char *group);

/* Takes a copy, numbers it and records it. It must overlap no live allocation. */
struct umt_allocation *umt_allocations_add(struct umt_tracker *tracker,
                                           const struct umt_allocation *allocation);
/* Records its end, and frees it. */
void umt_allocations_remove(struct umt_tracker *tracker, struct umt_allocation *allocation);
/* The lowest live allocation that overlaps the range, or NULL. */
struct umt_allocation *umt_allocations_find(const struct umt_tracker *tracker, uint64_t address,
                                            uint64_t bytes);
/* False if the range lies inside no one allocation. */
bool umt_allocations_name_part(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                               const char *name, const char *group);

/* The blocks of a framework's pool, as parts. One may span allocations that lie side by side. What
 * the program has named itself keeps that name. */
void umt_blocks_add(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                    struct umt_tracked_object *object);
void umt_blocks_end(struct umt_tracker *tracker, uint64_t address, uint64_t bytes);
/* A new name for the block that holds the range, or for the range if none does. */
void umt_blocks_rename(struct umt_tracker *tracker, uint64_t address, uint64_t bytes,
                       const char *name, const char *group);
