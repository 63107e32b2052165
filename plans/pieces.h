/* pieces.h: where the blocks of one allocation were placed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/vec.h"

struct umt_piece {
    uint64_t offset, bytes; /* whole blocks, within the allocation */
    bool on_device;
};

/* What an allocation asked and got under one `device` rule. For the placer's own books. */
struct umt_claim {
    size_t rank;
    uint64_t wanted_bytes, held_bytes;
};

struct umt_placement {
    UMT_VEC(struct umt_piece) pieces; /* ascending, sides alternating; one if it shares a block */
    uint64_t shared_block;            /* 0, or the number of the block that it shares */
    uint64_t shared_offset, shared_bytes;
    bool exported; /* whole, on the device, and in no shared block */
    UMT_VEC(struct umt_claim) claims;
};
