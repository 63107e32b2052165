/* counts.h: what the probes found in one launch. */
#pragma once

#include "recording/events.h"

struct umt_counts {
    uint64_t launch_id;
    uint64_t duration_ns;       /* by the GPU's own clock */
    struct umt_page_use *spans; /* see recording/spans.h; ascending; the caller frees them */
    size_t span_count;
    struct umt_access *accesses; /* with `exact`; the caller frees them */
    size_t access_count;
    bool overflowed;
    bool mixed; /* it ran beside a launch with the same tallies, and may have traded counts */
};
