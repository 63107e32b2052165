/* pcie_maps.h: where and when the objects that stall most are predicted to use PCIe.
 *
 * Each has a grid of offsets against predicted time. A replay marks it, if its scenario has maps.
 */
#pragma once

#include "model/predict.h"
#include "support/json.h"

enum umt_pcie_use { UMT_PCIE_FETCH = 1, UMT_PCIE_EVICTION = 2, UMT_PCIE_REMOTE = 4 };

/* A block's uses of PCIe, between two times of the predicted run. */
struct umt_pcie_mark {
    uint32_t allocation, block;
    unsigned uses;
    double begin, end;
};

void umt_pcie_maps_mark(struct umt_pcie_maps *maps, struct umt_pcie_mark mark);

/* Replays the plan of a prediction once more, and writes the member "maps". */
void umt_pcie_maps_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json);
