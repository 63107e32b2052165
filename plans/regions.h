/* regions.h: the policy's record of where each chunk lies. A zeroed table is empty. */
#pragma once

#include "plans/plan.h"
#include "support/map.h"

struct umt_chunk {
    uint64_t offset, bytes;
    uint32_t region, number;
    bool on_device;
    enum umt_policy rule; /* a `host` chunk never comes in, and a `device` chunk never leaves */
    uint32_t holds;
    uint64_t last_use;  /* a launch's number */
    bool was_on_device; /* when the learner last took stock */
};

struct umt_region {
    uint32_t number;
    bool is_live, is_shared;
    bool was_used;    /* some launch has pointed into it */
    const char *name; /* of its first allocation */
    uint64_t address, bytes, asked_bytes, born;
    UMT_VEC(struct umt_chunk) chunks; /* ascending, with no gap */
    int64_t moved_in_bytes;           /* less what moved out */
    struct umt_region *next_unused;
};

struct umt_regions {
    UMT_VEC(struct umt_region *) all; /* by number */
    struct umt_map unused;            /* the first of a list, by name and size */
    uint64_t shared_bytes;
};

/* A region without chunks. It has the number of a released one of that name and size, if there is
 * one: a loop that allocates anew each time round then still looks like a loop. */
struct umt_region *umt_regions_add(struct umt_regions *regions, const char *name, uint64_t bytes,
                                   bool is_shared);
/* Appends chunks of at most `chunk_bytes`. They lie on an even grid over the whole region, so that
 * memory for one fits the others. */
void umt_regions_extend(struct umt_region *region, uint64_t bytes, uint64_t chunk_bytes,
                        bool on_device, enum umt_policy rule);
void umt_regions_flip(struct umt_regions *regions, struct umt_chunk *chunk);
void umt_regions_release(struct umt_regions *regions, struct umt_region *region);
void umt_regions_free(struct umt_regions *regions);

/* A range of a region that a launch uses. */
struct umt_region_use {
    uint64_t offset, bytes;
    uint32_t region;
    uint16_t slot;
    bool is_open; /* as in umt_use */
    bool is_tail; /* what follows an open range: the launch's use of it may end anywhere */
};

/* The first chunk that overlaps the use, and the one after `chunk`; NULL past the last. */
struct umt_chunk *umt_chunk_first(const struct umt_regions *regions,
                                  const struct umt_region_use *use);
struct umt_chunk *umt_chunk_next(const struct umt_regions *regions,
                                 const struct umt_region_use *use, struct umt_chunk *chunk);
/* How many of the use's bytes are expected in that chunk, if nearly all fall on the share `reach`
 * at its front. */
double umt_chunk_used_bytes(const struct umt_chunk *chunk, const struct umt_region_use *use,
                            double reach);

#define umt_each_chunk(chunk, regions, use)                              \
    for (struct umt_chunk *chunk = umt_chunk_first(regions, use); chunk; \
         (chunk) = umt_chunk_next(regions, use, chunk))
