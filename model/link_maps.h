/* link_maps.h: where and when the objects that stall most are predicted to use the link.
 *
 * Each has a grid of offsets against predicted time. A replay marks it, if its scenario has maps.
 */
#pragma once

#include "model/predict.h"
#include "support/json.h"

enum umt_link_use { UMT_LINK_FETCH = 1, UMT_LINK_EVICTION = 2, UMT_LINK_REMOTE = 4 };

/* A block's uses of the link, between two times of the predicted run. */
struct umt_link_mark {
    uint32_t allocation, block;
    unsigned uses;
    double begin, end;
};

void umt_link_maps_mark(struct umt_link_maps *maps, struct umt_link_mark mark);

/* Replays the plan of a prediction once more, and writes the member "maps". */
void umt_link_maps_json(const struct umt_prediction *prediction, const struct umt_plan *plan,
                        struct umt_json *json);
