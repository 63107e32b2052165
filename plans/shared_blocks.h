/* shared_blocks.h: the 2 MiB blocks that small allocations share. A zeroed set is empty. */
#pragma once

#include "plans/pieces.h"
#include "support/map.h"
#include "support/numbers.h"

#define UMT_LARGEST_SHARED_BYTES (UMT_BLOCK_BYTES / 2)

struct umt_shared_block;

/* The blocks of one side. A binary tree over their slots finds the first with room. */
struct umt_shared_side {
    struct umt_shared_block **slots; /* NULL where there is none */
    uint32_t *widest_gaps;           /* nodes from 1; slot i is leaf `capacity` + i */
    size_t used, capacity;
    UMT_VEC(size_t) vacant;
};

struct umt_shared_blocks {
    struct umt_shared_side sides[2]; /* the host's, then the device's */
    struct umt_map by_number;
    uint64_t last_number;
};

/* Finds placement->shared_bytes in a block on that side, and fills in the block and offset. */
bool umt_shared_take(struct umt_shared_blocks *set, bool on_device,
                     struct umt_placement *placement);
void umt_shared_add_block(struct umt_shared_blocks *set, bool on_device);
/* True if that emptied the block, which is then gone. */
bool umt_shared_give_back(struct umt_shared_blocks *set, const struct umt_placement *placement);
void umt_shared_free(struct umt_shared_blocks *set);
