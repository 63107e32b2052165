#include "tracker/sampling_decay.h"

#include "support/numbers.h"
#include "tracker/allocations.h"

enum { MOST_KEYS = 1 << 14 };

/* Starting afresh costs a few launches with all their samples. */
static uint64_t count(struct umt_map *series, uint64_t key)
{
    if (series->count == MOST_KEYS)
        umt_map_free(series);
    return (*umt_map_at(series, key))++;
}

uint64_t umt_sampling_decay_next(struct umt_tracker *tracker,
                                 const struct umt_tracked_kernel *kernel,
                                 const struct umt_launch_call *call, uint64_t threads,
                                 uint64_t repeat_key)
{
    if (!kernel->twin_takes_phase || (repeat_key && count(&tracker->series, repeat_key)))
        return 0;
    uint64_t key = umt_mix(kernel->id) + __builtin_clzll(threads | 1);
    umt_pointed pointed = umt_launches_pointed(tracker, kernel, call);
    umt_vec_each (allocation, &pointed)
        key = umt_mix(key) ^ (uintptr_t)(*allocation)->object;
    umt_vec_free(&pointed);
    return count(&tracker->series, key);
}
