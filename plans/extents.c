#include "plans/extents.h"

#include "support/numbers.h"

/* Pointers nearer than this are into one array: past a halo, or at a field. */
#define SMALLEST_PART_BYTES UMT_BLOCK_BYTES
enum { LIFETIME = 8192 /* launches */ };

bool umt_pointer_looks_stale(uint64_t word, uint64_t start)
{
    return word - start >= UMT_PAGE_BYTES && (word % sizeof(float) || (uint32_t)word < UMT_MIB);
}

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

static uint64_t filter_bits(uint64_t value)
{
    uint64_t hash = umt_mix(value + 1);
    return UINT64_C(1) << hash % 64 | UINT64_C(1) << hash / 64 % 64;
}

void umt_extents_begin_launch(struct umt_extents *extents, uint64_t key, uint64_t threads)
{
    extents->present = (struct umt_launch_filter){filter_bits(key), filter_bits(threads)};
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
    struct umt_seen_pointer fresh = {address, allocation, .first_seen = extents->launch_count};
    if (place == extents->seen.count || extents->seen.items[place].address != address)
        umt_vec_insert(&extents->seen, place, fresh);
    struct umt_seen_pointer *pointer = &extents->seen.items[place];
    if (pointer->allocation != allocation)
        *pointer = fresh;
    pointer->last_seen = extents->launch_count;
    pointer->launches.kernels |= extents->present.kernels;
    pointer->launches.sizes |= extents->present.sizes;
}

/* Whether a launch like the present one has had another pointer into the same allocation. */
static bool is_alike(const struct umt_extents *extents, size_t own, size_t other)
{
    const struct umt_seen_pointer *seen = extents->seen.items;
    if (other >= extents->seen.count || seen[other].allocation != seen[own].allocation)
        return false;
    return !(extents->present.kernels & ~seen[other].launches.kernels) ||
           !(extents->present.sizes & ~seen[other].launches.sizes);
}

/* A program that walks through an allocation for the first time takes steps of one size. That is
 * believed until the next step is overdue. Two pointers of one launch are no step. */
static bool is_latest_step(const struct umt_extents *extents, const struct umt_seen_pointer *before,
                           const struct umt_seen_pointer *own)
{
    return before->allocation == own->allocation && before->first_seen < own->first_seen &&
           before->last_seen < extents->launch_count &&
           extents->launch_count - own->first_seen < own->first_seen - before->first_seen;
}

struct umt_extent umt_extents_guess(const struct umt_extents *extents, uint64_t address)
{
    const struct umt_seen_pointer *seen = extents->seen.items;
    size_t own = place_of(extents, address + 1) - 1;
    size_t next = place_of(extents, address + SMALLEST_PART_BYTES);
    while (next < extents->seen.count && !is_current(extents, &seen[next]))
        next++;
    uint64_t limit = next < extents->seen.count ? seen[next].address : UINT64_MAX;
    const struct umt_seen_pointer *before = own ? &seen[own - 1] : NULL;
    if (before && is_latest_step(extents, before, &seen[own]) &&
        address - before->address > 2 * SMALLEST_PART_BYTES)
        limit = UMT_MIN(limit, 2 * address - before->address);
    return (struct umt_extent){limit, !is_alike(extents, own, own - 1) &&
                                          !is_alike(extents, own, own + 1)};
}

void umt_extents_free(struct umt_extents *extents)
{
    umt_vec_free(&extents->seen);
}
