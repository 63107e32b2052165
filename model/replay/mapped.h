/* mapped.h: memory whose chunks are each mapped to the device or to the host, where the policy puts
 * them, and what using it costs. */
#pragma once

#include "model/replay/cost_accumulator.h"
#include "model/replay/policy_feed.h"

struct umt_replayed_chunk {
    uint64_t end; /* its offset in the region, plus its size */
    bool on_device;
    bool is_clean; /* it came by a move, and nothing has written it since */
    bool was_evicted;
};

struct umt_replayed_region {
    uint32_t allocation; /* the first in it, which pays for its moves */
    UMT_VEC(struct umt_replayed_chunk) chunks;
};

struct umt_mapped_memory {
    struct umt_cost_accumulator *costs;
    struct umt_policy_feed feed;
    UMT_VEC(struct umt_replayed_region) regions;
    struct umt_map spare_chunks; /* of pinned host memory, by size: their count plus 1 */
    uint32_t *region_of; /* by allocation: the number plus 1, or 0 if it is not the policy's */
};

void umt_mapped_open(struct umt_mapped_memory *memory, struct umt_cost_accumulator *costs,
                     const struct umt_plan *plan, uint64_t budget_bytes);
/* Feeds the policy an operation, and follows its placements. Other actions stay in the feed. */
void umt_mapped_feed(struct umt_mapped_memory *memory, const struct umt_trace_op *op);
/* Charges the uses of the accumulator's operation, as its data lie now. */
void umt_mapped_use(struct umt_mapped_memory *memory);
/* After an operation: puts on the scenario's maps, if it has any, where large allocations lie. */
void umt_mapped_mark_places(const struct umt_mapped_memory *memory);
void umt_mapped_close(struct umt_mapped_memory *memory);
