#include "tracker/sampling_decay.h"

enum { MOST_KEYS = 1 << 14 };

/* Starting afresh costs a few launches with all their samples. */
static uint64_t count(struct umt_map *series, uint64_t key)
{
    if (series->count == MOST_KEYS)
        umt_map_free(series);
    return (*umt_map_at(series, key))++;
}

uint64_t umt_sampling_decay_next(struct umt_map *series, uint64_t series_key, uint64_t repeat_key)
{
    return repeat_key && count(series, repeat_key) ? 0 : count(series, series_key);
}
