/* live.h: the allocations that live at one moment of a recording, by id and by address.
 *
 * A part outranks the allocation that holds it, and ends with it. An allocation that overlaps a
 * live one of its own rank ends that one, whose free was missed. A zeroed index is empty.
 * Pointers to an allocation last until it ends. */
#pragma once

#include "recording/events.h"
#include "support/map.h"
#include "support/range_index.h"
#include "support/vec.h"

struct umt_live {
    struct umt_range_index wholes, parts;
    struct umt_map by_id;
    uint64_t bytes; /* requested, without parts and what the program pinned on the host */
    /* Optional: told of each allocation as it ends, for whatever reason but umt_live_free. */
    void (*on_end)(void *context, const struct umt_alloc *alloc);
    void *context;
};

/* Addresses that one allocation answers for. */
struct umt_stretch {
    const struct umt_alloc *alloc;  /* the part, where there is one */
    const struct umt_alloc *holder; /* the allocation that owns the memory; `alloc` if no other */
    uint64_t address, bytes;
    uint64_t bytes_before; /* in the stretches below it */
    double share;          /* of all the allocated bytes in the range asked for */
};
typedef UMT_VEC(struct umt_stretch) umt_stretches;

/* Copies the allocation. */
void umt_live_add(struct umt_live *live, const struct umt_alloc *alloc);
/* Does nothing if it has ended already. */
void umt_live_remove(struct umt_live *live, uint64_t id);
void umt_live_free(struct umt_live *live);

/* Each gives NULL if there is none. */
const struct umt_alloc *umt_live_find(const struct umt_live *live, uint64_t id);
const struct umt_alloc *umt_live_at(const struct umt_live *live, uint64_t address);

/* Replaces `stretches` with the allocated stretches of the range, ascending. */
void umt_live_split(const struct umt_live *live, uint64_t address, uint64_t bytes,
                    umt_stretches *stretches);
/* The same for a page or span of a launch. Counts that small allocations share go by `share`.
 * `stretches` must be empty, or hold a split from this index as it is, which saves a search. */
void umt_live_split_span(const struct umt_live *live, const struct umt_page_use *span,
                         umt_stretches *stretches);
/* A stretch's part of a count. The parts of all stretches of one split add up to the count exactly.
 */
uint64_t umt_stretch_portion(const umt_stretches *stretches, const struct umt_stretch *stretch,
                             uint64_t count);
