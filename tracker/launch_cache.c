#include "tracker/launch_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/mutex.h"
#include "support/numbers.h"

/* A sweep of the whole footprint takes a 550th of it page by page, and a 17,000th in spans. */
enum { FOOTPRINT_PER_BYTE = 64 };
#define LEAST_ROOM (64 * UMT_MIB)

/* A thinned launch is one of many, whose errors cancel unless one of them counts far more often. */
enum { MOST_REPEATS_IF_THINNED = 7 };

struct umt_cached_launch {
    struct umt_launch_cache *cache;
    uint64_t pages_id, repeats_left;
    unsigned references;
    bool settled, usable, followed;
    struct umt_counts counts;
};

static struct umt_mutex mutex = UMT_MUTEX(UMT_RANK_LEAF);

static uint64_t span_bytes(const struct umt_counts *counts)
{
    return counts->span_count * sizeof *counts->spans;
}

static void let_go(struct umt_cached_launch *cached)
{
    if (!cached || --cached->references)
        return;
    cached->cache->bytes -= span_bytes(&cached->counts);
    free(cached->counts.spans);
    free(cached);
}

static void let_all_go(struct umt_launch_cache *cache)
{
    for (size_t i = 0; i < cache->by_key.capacity; i++)
        if (cache->by_key.entries[i].used)
            let_go((struct umt_cached_launch *)(uintptr_t)cache->by_key.entries[i].value);
    umt_map_free(&cache->by_key);
}

struct umt_cached_launch *umt_launch_cache_find(struct umt_launch_cache *cache, uint64_t key,
                                                bool may_mix)
{
    umt_mutex_lock(&mutex);
    struct umt_cached_launch *cached = umt_map_pointer(&cache->by_key, key);
    if (cached && cached->repeats_left && (cached->settled ? cached->usable : !may_mix)) {
        cached->repeats_left--;
        cached->references++;
        cached->followed = true;
    } else {
        cached = NULL;
    }
    umt_mutex_unlock(&mutex);
    return cached;
}

struct umt_cached_launch *umt_launch_cache_add(struct umt_launch_cache *cache, uint64_t key,
                                               uint64_t footprint, bool thinned)
{
    umt_mutex_lock(&mutex);
    cache->room = LEAST_ROOM + footprint / FOOTPRINT_PER_BYTE;
    /* Starting afresh costs each launch that still repeats one more probed run. */
    if (cache->by_key.count == UMT_MOST_CACHED_LAUNCHES || cache->bytes >= cache->room)
        let_all_go(cache);
    struct umt_cached_launch *earlier = umt_map_pointer(&cache->by_key, key), *cached = NULL;
    if (!earlier || earlier->settled || !earlier->repeats_left) {
        let_go(earlier);
        cached = umt_calloc(1, sizeof *cached);
        *cached = (struct umt_cached_launch){
            cache, ++cache->added, thinned ? MOST_REPEATS_IF_THINNED : UINT64_MAX, .references = 2};
        umt_map_put_pointer(&cache->by_key, key, cached);
    }
    umt_mutex_unlock(&mutex);
    return cached;
}

void umt_launch_cache_clear(struct umt_launch_cache *cache)
{
    umt_mutex_lock(&mutex);
    let_all_go(cache);
    umt_mutex_unlock(&mutex);
}

void umt_cached_launch_settle(struct umt_cached_launch *cached, const struct umt_counts *counts)
{
    struct umt_launch_cache *cache = cached->cache;
    struct umt_page_use *spans = umt_realloc(NULL, counts->span_count, sizeof *spans);
    if (counts->span_count)
        memcpy(spans, counts->spans, span_bytes(counts));
    umt_mutex_lock(&mutex);
    cached->settled = true;
    cached->usable = !counts->overflowed && !counts->mixed && cache->bytes < cache->room;
    if (cached->usable || cached->followed) {
        cached->counts = (struct umt_counts){.duration_ns = counts->duration_ns,
                                             .spans = spans,
                                             .span_count = counts->span_count,
                                             .overflowed = counts->overflowed};
        cache->bytes += span_bytes(counts);
        spans = NULL;
    }
    umt_mutex_unlock(&mutex);
    free(spans);
}

const struct umt_counts *umt_cached_launch_counts(const struct umt_cached_launch *cached)
{
    return &cached->counts;
}

uint64_t umt_cached_launch_pages_id(const struct umt_cached_launch *cached)
{
    return cached ? cached->pages_id : 0;
}

void umt_cached_launch_release(struct umt_cached_launch *cached)
{
    if (!cached)
        return;
    umt_mutex_lock(&mutex);
    let_go(cached);
    umt_mutex_unlock(&mutex);
}
