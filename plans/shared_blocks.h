/* shared_blocks.h: the 2 MiB blocks that small allocations share. A zeroed set is empty. */
#pragma once

#include "plans/placement.h"
#include "support/numbers.h"

#define UMT_LARGEST_SHARED_BYTES (UMT_BLOCK_BYTES / 2)

struct umt_shared_block;

struct umt_shared_blocks {
    UMT_VEC(struct umt_shared_block *) blocks;
    uint64_t last_number;
};

/* Finds placement->shared_bytes in a block on that side, and fills in the block and offset. */
bool umt_shared_take(struct umt_shared_blocks *set, bool on_device,
                     struct umt_placement *placement);
void umt_shared_add_block(struct umt_shared_blocks *set, bool on_device);
/* True if that emptied the block, which is then gone. */
bool umt_shared_give_back(struct umt_shared_blocks *set, const struct umt_placement *placement);
void umt_shared_free(struct umt_shared_blocks *set);
