/* lots.h: a trace as a packing problem: what there is to place, what it is worth, when it lives.
 *
 * A lot is what one rule can name: the nth allocation of an object, or all its others. It is cut
 * into a few slices of about even heat, which is the time that a slice costs on the host. */
#pragma once

#include "model/predict.h"
#include "model/steps.h"

struct umt_lot {
    uint32_t object;
    uint64_t nth;           /* 0: all allocations that have no lot of their own */
    uint64_t bytes, blocks; /* of its largest allocation; smaller ones are cut in proportion */
};

static inline bool umt_lot_is_small(const struct umt_lot *lot)
{
    return lot->bytes <= UMT_LARGEST_SHARED_BYTES;
}

struct umt_slice {
    size_t lot;
    uint64_t begin, end; /* blocks */
    double heat;
};

struct umt_lots {
    UMT_VEC(struct umt_lot) lots;
    UMT_VEC(struct umt_slice) slices; /* by lot, then ascending */
    /* The times at which most is live. Each holds the live bytes by lot, then the fixed bytes. */
    UMT_VEC(double *) peaks;
};

void umt_lots_build(struct umt_lots *lots, const struct umt_scenario *scenario);
void umt_lots_free(struct umt_lots *lots);
