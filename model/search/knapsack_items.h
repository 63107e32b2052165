/* knapsack_items.h: a trace as a packing problem: what there is to place, what it is worth, when it
 * lives.
 *
 * A target is what one rule can name: the nth allocation of an object, or all its others. It is cut
 * into a few slices of about even heat, which is the time that a slice costs on the host. */
#pragma once

#include "model/prediction.h"
#include "model/trace/operations.h"

struct umt_target {
    uint32_t object;
    uint64_t nth;           /* 0: all allocations that have no target of their own */
    uint64_t bytes, blocks; /* of its largest allocation; smaller ones are cut in proportion */
    size_t next;            /* of its object: its number plus 1, or 0 */
};

static inline bool umt_target_is_small(const struct umt_target *target)
{
    return target->bytes <= UMT_LARGEST_SHARED_BYTES;
}

struct umt_slice {
    size_t target;
    uint64_t begin, end; /* blocks */
    double heat;
};

struct umt_knapsack {
    UMT_VEC(struct umt_target) targets;
    size_t *first_targets;            /* by object, like `next` */
    UMT_VEC(struct umt_slice) slices; /* by target, then ascending */
    /* The times at which most is live. Each holds the live bytes by target, then the fixed bytes.
     */
    UMT_VEC(double *) peaks;
};

void umt_knapsack_build(struct umt_knapsack *knapsack, const struct umt_scenario *scenario);
/* Cuts the slices finer, and makes each target hotter at its front than at its back. */
void umt_knapsack_tilt(struct umt_knapsack *knapsack);
void umt_knapsack_free(struct umt_knapsack *knapsack);
