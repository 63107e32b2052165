/* pcie_marks.h: for some objects, a grid of offsets against predicted time, on which a replay marks
 * their uses of PCIe. */
#pragma once

#include "model/trace/operations.h"

enum { UMT_MAP_PERIODS = 160, UMT_MAP_MOST_BANDS = 48 };

struct umt_pcie_map {
    uint64_t bytes; /* of the object's largest allocation */
    uint8_t cells[UMT_MAP_MOST_BANDS][UMT_MAP_PERIODS];
    /* Where it lies in the middle of each period, if its back end moves data. */
    uint64_t device_bytes[UMT_MAP_PERIODS], host_bytes[UMT_MAP_PERIODS];
};

struct umt_pcie_maps {
    const struct umt_trace *trace;
    double seconds;
    struct umt_pcie_map **by_object; /* NULL for those without one */
    size_t periods_placed;
};

static inline uint64_t umt_pcie_bands(const struct umt_pcie_map *map)
{
    return UMT_MIN(umt_block_count(map->bytes), UMT_MAP_MOST_BANDS);
}

enum umt_pcie_use { UMT_PCIE_FETCH = 1, UMT_PCIE_EVICTION = 2, UMT_PCIE_REMOTE = 4 };

/* A block's uses of PCIe, between two times of the predicted run. */
struct umt_pcie_mark {
    uint32_t allocation, block;
    unsigned uses;
    double begin, end;
};

void umt_pcie_maps_mark(struct umt_pcie_maps *maps, struct umt_pcie_mark mark);
