/* launch_cache.h: the counts of probed launches, kept for later ones that make the same accesses.
 *
 * Such a repeat runs without probes. The program is far ahead of the GPU, so a repeat mostly takes
 * a cached launch whose counts are still to come; the timeline writes in order, and has them by
 * then. Any thread may call. One lasts until the cache and all who took it have let go. */
#pragma once

#include "support/map.h"
#include "tracker/counters.h"

enum { UMT_MOST_CACHED_LAUNCHES = 4096 };

struct umt_cached_launch;

/* A zeroed one is empty. */
struct umt_launch_cache {
    struct umt_map by_key;
    uint64_t bytes, room; /* for their spans */
    uint64_t added;
};

/* The cached launch that one with this key repeats, or NULL. Where counts `may_mix`, it has to
 * be one whose counts have come, and proved to be its own. */
struct umt_cached_launch *umt_launch_cache_find(struct umt_launch_cache *cache, uint64_t key,
                                                bool may_mix);

/* Caches a probed launch under its key; NULL if another's counts are still to come. The cache stays
 * in proportion to the program's `footprint`. A `thinned` launch stands for a few repeats only. */
struct umt_cached_launch *umt_launch_cache_add(struct umt_launch_cache *cache, uint64_t key,
                                               uint64_t footprint, bool thinned);
void umt_launch_cache_clear(struct umt_launch_cache *cache);

/* Copies the probed launch's counts. */
void umt_cached_launch_settle(struct umt_cached_launch *cached, const struct umt_counts *counts);
/* For the thread that settled it. They last as long as the cached launch. */
const struct umt_counts *umt_cached_launch_counts(const struct umt_cached_launch *cached);
/* As in `struct umt_launch`. Both accept NULL. */
uint64_t umt_cached_launch_pages_id(const struct umt_cached_launch *cached);
void umt_cached_launch_release(struct umt_cached_launch *cached);
