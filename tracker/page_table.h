/* page_table.h: the host's half of the counters' page table (probe_state.h): a leaf for each region
 * in use, and a few spares for regions that nobody told of. Not thread-safe. */
#pragma once

#include "driver/driver.h"
#include "support/map.h"
#include "support/vec.h"

struct umt_page_table {
    const struct umt_driver *cu;
    CUdeviceptr state;
    CUstream stream; /* umtune's own, so that waiting for it is no wait for the program */
    UMT_VEC(CUdeviceptr) slabs;
    UMT_VEC(uint32_t) stock; /* bases of zeroed leaves that the device does not know yet */
    struct umt_map regions;  /* that have a leaf */
    uint32_t count, spares;  /* given to the device so far */
};

/* Without the memory for a leaf, these do less, and launches that need it are marked overflowed. */
void umt_page_table_cover(struct umt_page_table *table, uint64_t address, uint64_t bytes);
void umt_page_table_keep_spares(struct umt_page_table *table, uint32_t claimed);

uint64_t umt_page_table_bytes(const struct umt_page_table *table);
void umt_page_table_free(struct umt_page_table *table);
