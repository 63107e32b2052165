/* pcie_maps.h: where and when the objects that stall most are predicted to use PCIe. */
#pragma once

#include "model/prediction.h"
#include "support/json.h"

/* Replays the plan of a prediction once more, and writes the member "maps". */
void umt_pcie_maps_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json);
/* The same as the member "placement", for a back end that moves data: the largest objects, each
 * with where it lies in each period. */
void umt_placement_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json);
