#include "model/replay/pcie_marks.h"

#include <math.h>

static size_t period_at(const struct umt_pcie_maps *maps, double seconds)
{
    return (size_t)fmin(seconds / maps->seconds * UMT_MAP_PERIODS, UMT_MAP_PERIODS - 1);
}

void umt_pcie_maps_mark(struct umt_pcie_maps *maps, struct umt_pcie_mark mark)
{
    struct umt_pcie_map *map =
        maps->by_object[maps->trace->allocations.items[mark.allocation].object];
    if (!map || !mark.uses)
        return;
    uint8_t *band = map->cells[mark.block * umt_pcie_bands(map) / umt_block_count(map->bytes)];
    size_t last = period_at(maps, mark.end);
    for (size_t period = period_at(maps, mark.begin); period <= last; period++)
        band[period] |= mark.uses;
}
