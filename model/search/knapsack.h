/* knapsack.h: choose the slices that stay on the device, so that every peak fits a budget. */
#pragma once

#include "model/search/knapsack_items.h"

struct umt_packing {
    double budget_bytes;  /* of one process */
    const bool *left_out; /* by object: it has another policy; may be NULL */
    bool fills_up;        /* what room remains goes to slices that nothing uses */
    bool excludes_small;  /* allocations that share blocks go to the host, however hot */
    /* It says only where data start, but for the hottest `fixed_bytes`. */
    bool is_start;
    double fixed_bytes;
};

/* Returns, by slice, how many of its first blocks stay. The caller frees that. */
uint64_t *umt_pack(const struct umt_knapsack *knapsack, const struct umt_packing *packing);
