#include "tracker/arrivals.h"

#include <stdlib.h>

#include "support/memory.h"

enum { SPANS_AT_A_TIME = 4096 };

/* The map holds the newest of an id, and that leads round to the oldest. */
struct arrival {
    struct umt_counts counts;
    struct arrival *next;
};

static void add(struct umt_arrivals *arrivals, struct umt_counts counts)
{
    struct arrival *added = umt_calloc(1, sizeof *added);
    struct arrival *newest = umt_map_pointer(&arrivals->by_launch_id, counts.launch_id);
    *added = (struct arrival){counts, newest ? newest->next : added};
    if (newest)
        newest->next = added;
    umt_map_put_pointer(&arrivals->by_launch_id, counts.launch_id, added);
    arrivals->span_count += counts.span_count;
}

bool umt_arrivals_collect(struct umt_arrivals *arrivals, struct umt_counters *counters)
{
    for (struct umt_counts counts; umt_counters_poll(counters, &counts);) {
        add(arrivals, counts);
        if (counts.access_count || arrivals->span_count > SPANS_AT_A_TIME)
            return true;
    }
    return false;
}

bool umt_arrivals_have(const struct umt_arrivals *arrivals, uint64_t launch_id)
{
    return umt_map_find(&arrivals->by_launch_id, launch_id);
}

struct umt_counts umt_arrivals_take(struct umt_arrivals *arrivals, uint64_t launch_id)
{
    struct arrival *newest = umt_map_pointer(&arrivals->by_launch_id, launch_id);
    if (!newest)
        return (struct umt_counts){.overflowed = true};
    struct arrival *oldest = newest->next;
    struct umt_counts counts = oldest->counts;
    newest->next = oldest->next;
    if (oldest == newest)
        umt_map_remove(&arrivals->by_launch_id, launch_id);
    free(oldest);
    arrivals->span_count -= counts.span_count;
    return counts;
}
