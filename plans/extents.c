#include "plans/extents.h"

#include "support/numbers.h"

/* Pointers nearer than this are into one array: past a halo, or at a field. */
#define SMALLEST_PART_BYTES UMT_BLOCK_BYTES
enum { LIFETIME = 8192 /* launches */ };

static size_t place_of(const struct umt_extents *extents, uint64_t address)
{
    size_t low = 0, high = extents->seen.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (extents->seen.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_current(const struct umt_extents *extents, const struct umt_seen_pointer *pointer)
{
    return extents->launch_count - pointer->last_seen < LIFETIME &&
           extents->holds(extents->owner, pointer->allocation, pointer->address);
}

void umt_extents_begin_launch(struct umt_extents *extents)
{
    if (++extents->launch_count % (LIFETIME / 8))
        return;
    size_t kept = 0;
    umt_vec_each (pointer, &extents->seen)
        if (is_current(extents, pointer))
            extents->seen.items[kept++] = *pointer;
    extents->seen.count = kept;
}

void umt_extents_note(struct umt_extents *extents, uint64_t allocation, uint64_t base,
                      uint64_t address)
{
    address = UMT_MAX(umt_round_down(address, SMALLEST_PART_BYTES), base);
    size_t place = place_of(extents, address);
    struct umt_seen_pointer fresh = {address, allocation, extents->launch_count, 0};
    if (place == extents->seen.count || extents->seen.items[place].address != address)
        umt_vec_insert(&extents->seen, place, fresh);
    struct umt_seen_pointer *pointer = &extents->seen.items[place];
    if (pointer->allocation != allocation)
        *pointer = fresh;
    pointer->last_seen = extents->launch_count;
}

uint64_t umt_extents_limit(const struct umt_extents *extents, uint64_t address)
{
    const struct umt_seen_pointer *seen = extents->seen.items;
    size_t own = place_of(extents, address + 1) - 1;
    size_t next = place_of(extents, address + SMALLEST_PART_BYTES);
    while (next < extents->seen.count && !is_current(extents, &seen[next]))
        next++;
    uint64_t limit = next < extents->seen.count ? seen[next].address : UINT64_MAX;
    /* A program that walks through an allocation for the first time takes steps of one size. */
    const struct umt_seen_pointer *before = own ? &seen[own - 1] : NULL;
    if (seen[own].first_seen == extents->launch_count && before &&
        before->allocation == seen[own].allocation && before->first_seen < extents->launch_count &&
        address - before->address > 2 * SMALLEST_PART_BYTES)
        limit = UMT_MIN(limit, 2 * address - before->address);
    return limit;
}

void umt_extents_free(struct umt_extents *extents)
{
    umt_vec_free(&extents->seen);
}
