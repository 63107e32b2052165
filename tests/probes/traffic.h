/* traffic.h: what the kernels of kernels.cu must touch, worked out on the CPU. */
#pragma once

#include "support/map.h"
#include "support/vec.h"
#include "tests/probes/rig.h"

struct traffic {
    UMT_VEC(struct umt_page_use) pages; /* without times or serial accesses */
    struct umt_map by_page;             /* the index in `pages`, plus 1 */
};

struct traffic traffic_of(const struct rig_launch *launch);
void traffic_free(struct traffic *traffic);
