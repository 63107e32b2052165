#include "plans/regions.h"

#include "support/numbers.h"

static const double STRAY_SHARE = 0.02; /* of a use, which may fall beyond its reach */

static uint64_t key_of(const char *name, uint64_t bytes, bool is_shared)
{
    return is_shared ? 0 : umt_hash_bytes(name, strlen(name)) ^ umt_mix(bytes);
}

struct umt_region *umt_regions_add(struct umt_regions *regions, const char *name, uint64_t bytes,
                                   bool is_shared)
{
    uint64_t key = key_of(name, bytes, is_shared);
    struct umt_region *region = umt_map_pointer(&regions->unused, key);
    if (region) {
        umt_map_put_pointer(&regions->unused, key, region->next_unused);
    } else {
        region = umt_calloc(1, sizeof *region);
        region->number = (uint32_t)regions->all.count;
        umt_vec_push(&regions->all, region);
    }
    *region = (struct umt_region){region->number, true, is_shared, .name = name, .bytes = bytes};
    regions->shared_bytes += is_shared ? bytes : 0;
    return region;
}

void umt_regions_extend(struct umt_region *region, uint64_t bytes, uint64_t chunk_bytes,
                        bool on_device, enum umt_policy rule)
{
    size_t count = region->chunks.count;
    const struct umt_chunk *last = count ? &region->chunks.items[count - 1] : NULL;
    uint64_t offset = last ? last->offset + last->bytes : 0, end = offset + bytes;
    uint64_t parts = umt_ceil_div(region->bytes, chunk_bytes);
    uint64_t even_bytes = umt_round_up(umt_ceil_div(region->bytes, parts), UMT_BLOCK_BYTES);
    for (uint64_t size; offset < end; offset += size) {
        size = UMT_MIN(end - offset, even_bytes - offset % even_bytes);
        umt_vec_push(&region->chunks,
                     (struct umt_chunk){offset, size, region->number, (uint32_t)count++, on_device,
                                        rule, 0, region->born, on_device});
    }
}

void umt_regions_flip(struct umt_regions *regions, struct umt_chunk *chunk)
{
    chunk->on_device = !chunk->on_device;
    int64_t gained = chunk->on_device ? (int64_t)chunk->bytes : -(int64_t)chunk->bytes;
    regions->all.items[chunk->region]->moved_in_bytes += gained;
}

void umt_regions_release(struct umt_regions *regions, struct umt_region *region)
{
    regions->shared_bytes -= region->is_shared ? region->bytes : 0;
    umt_vec_free(&region->chunks);
    uint64_t key = key_of(region->name, region->bytes, region->is_shared);
    region->is_live = false;
    region->next_unused = umt_map_pointer(&regions->unused, key);
    umt_map_put_pointer(&regions->unused, key, region);
}

void umt_regions_free(struct umt_regions *regions)
{
    umt_vec_each (region, &regions->all) {
        umt_vec_free(&(*region)->chunks);
        free(*region);
    }
    umt_vec_free(&regions->all);
    umt_map_free(&regions->unused);
}

struct umt_chunk *umt_chunk_first(const struct umt_regions *regions,
                                  const struct umt_region_use *use)
{
    const struct umt_region *region = regions->all.items[use->region];
    size_t low = 0, high = region->chunks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct umt_chunk *chunk = &region->chunks.items[middle];
        if (chunk->offset + chunk->bytes <= use->offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < region->chunks.count && use->bytes ? &region->chunks.items[low] : NULL;
}

struct umt_chunk *umt_chunk_next(const struct umt_regions *regions,
                                 const struct umt_region_use *use, struct umt_chunk *chunk)
{
    bool is_last = chunk->number + 1 == regions->all.items[use->region]->chunks.count;
    return is_last || chunk[1].offset >= use->offset + use->bytes ? NULL : chunk + 1;
}

double umt_chunk_used_bytes(const struct umt_chunk *chunk, const struct umt_region_use *use,
                            double reach)
{
    uint64_t begin = UMT_MAX(chunk->offset, use->offset) - use->offset;
    uint64_t end = UMT_MIN(chunk->offset + chunk->bytes - use->offset, use->bytes);
    /* The chance that a tail's use gets so far falls evenly to 0. Its mean counts as 1. */
    double chance = use->is_tail ? 2 - (double)(begin + end) / (double)use->bytes : 1;
    double bytes = (double)(end - begin);
    if (reach == 1)
        return chance * bytes;
    double within = UMT_MAX(0, UMT_MIN(reach * (double)use->bytes - (double)begin, bytes));
    return STRAY_SHARE * bytes + (1 - STRAY_SHARE) * within / reach;
}
