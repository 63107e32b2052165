/* knapsack.h: choose the slices that stay on the device, so that every peak fits a budget. */
#pragma once

#include "model/search/knapsack_items.h"

struct umt_packing {
    double budget_bytes;  /* of one process */
    const bool *left_out; /* by object: it has another policy; may be NULL */
    bool fills_up;        /* what room remains goes to slices that nothing uses */
    bool excludes_small;  /* allocations that share blocks go to the host, however hot */
    bool rest_moves;      /* what does not stay gets no `host` rule, unless nothing uses it */
};

/* Returns, by slice, how many of its first blocks stay. The caller frees that. */
uint64_t *umt_pack(const struct umt_knapsack *knapsack, const struct umt_packing *packing);
