/* arrivals.h: counts that have come from the GPU, and whose launch is not written yet. */
#pragma once

#include "support/map.h"
#include "tracker/counters.h"

/* A zeroed one is empty. */
struct umt_arrivals {
    struct umt_map by_launch_id; /* a queue for each, as every replay of a graph has the same ids */
    uint64_t span_count;
    bool lost_any;
    bool behind; /* the last collection stopped early, so more may be waiting */
};

/* Takes the launches that have finished. They may come faster than they can be written, and new
 * memory for them would cost more than writing does. So it stops after an access log, or once a few
 * thousand spans wait, and then returns true. */
bool umt_arrivals_collect(struct umt_arrivals *arrivals, struct umt_counters *counters);

bool umt_arrivals_have(const struct umt_arrivals *arrivals, uint64_t launch_id);
/* The oldest with that id. If there is none, it is empty and overflowed. */
struct umt_counts umt_arrivals_take(struct umt_arrivals *arrivals, uint64_t launch_id);
