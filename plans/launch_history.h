/* launch_history.h: the recent launches, and the loop that they repeat. A zeroed history is empty.
 */
#pragma once

#include "plans/regions.h"
#include "plans/reuse.h"

struct umt_past_launch {
    uint64_t key;
    struct umt_reuse *reuse; /* NULL: each byte costs `weight` on the host */
    double weight;
    bool is_spread; /* the front of each range counts for more than its back */
    size_t first_use, use_count;
};

struct umt_launch_history {
    UMT_VEC(struct umt_past_launch) launches; /* the last is the present one */
    UMT_VEC(struct umt_region_use) uses;
    struct umt_map last_seen;   /* by a feature of a launch: 1 + its place */
    UMT_VEC(size_t) candidates; /* periods that the present launch suggests */
    size_t period;              /* as last found */
};

struct umt_loop {
    size_t period;  /* in launches; 0 if none is seen */
    double repeats; /* how often it has been round, at least 1 */
};

void umt_launch_history_add(struct umt_launch_history *history, struct umt_past_launch launch,
                            const struct umt_region_use *uses);
/* The loop that best explains the last launches. */
struct umt_loop umt_launch_history_find_loop(struct umt_launch_history *history);
void umt_launch_history_free(struct umt_launch_history *history);

#define umt_each_past_use(use, history, launch)                                          \
    for (const struct umt_region_use *use = (history)->uses.items + (launch)->first_use; \
         (use) < (history)->uses.items + (launch)->first_use + (launch)->use_count; (use)++)
