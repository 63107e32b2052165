#include "preload/uses.h"

#include "preload/blocks.h"

/* Pointers nearer than this are into one array: past a halo, or at a field. */
#define SMALLEST_PART_BYTES UMT_BLOCK_BYTES
enum { LIFETIME = 8192 /* launches */ };

struct pointer {
    uint64_t address, allocation, first_seen, last_seen;
};

static UMT_VEC(struct pointer) seen; /* ascending */
static uint64_t launch_count;

static size_t place_of(uint64_t address)
{
    size_t low = 0, high = seen.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (seen.items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_current(const struct session *session, const struct pointer *pointer)
{
    const struct umt_allocation *allocation =
        umt_allocations_find(&session->tracker, pointer->address, 1);
    return allocation && allocation->id == pointer->allocation &&
           launch_count - pointer->last_seen < LIFETIME;
}

static void forget_old(const struct session *session)
{
    size_t kept = 0;
    umt_vec_each (pointer, &seen)
        if (is_current(session, pointer))
            seen.items[kept++] = *pointer;
    seen.count = kept;
}

static void note(const struct umt_allocation *allocation, uint64_t address)
{
    address = umt_round_down(address, SMALLEST_PART_BYTES);
    address = UMT_MAX(address, allocation->address);
    size_t place = place_of(address);
    if (place == seen.count || seen.items[place].address != address)
        umt_vec_insert(&seen, place,
                       (struct pointer){.address = address, .allocation = UINT64_MAX});
    struct pointer *pointer = &seen.items[place];
    if (pointer->allocation != allocation->id)
        *pointer = (struct pointer){address, allocation->id, launch_count, 0};
    pointer->last_seen = launch_count;
}

/* A program's own mappings, side by side, are one array. */
static uint64_t end_of_run(const struct session *session, const struct umt_allocation *allocation,
                           uint64_t limit)
{
    uint64_t end = allocation->address + allocation->bytes;
    while (end < limit && allocation->source == SOURCE_OWN_VIEW &&
           (allocation = umt_allocations_find(&session->tracker, end, 1)) &&
           allocation->source == SOURCE_OWN_VIEW)
        end += allocation->bytes;
    return UMT_MIN(end, limit);
}

static uint64_t guess_end(const struct session *session, const struct umt_allocation *allocation,
                          uint64_t address)
{
    size_t own = place_of(address + 1) - 1, next = place_of(address + SMALLEST_PART_BYTES);
    while (next < seen.count && !is_current(session, &seen.items[next]))
        next++;
    uint64_t end =
        end_of_run(session, allocation, next < seen.count ? seen.items[next].address : UINT64_MAX);
    /* A program that walks through an allocation for the first time takes steps of one size. */
    const struct pointer *before = own ? &seen.items[own - 1] : NULL;
    if (seen.items[own].first_seen == launch_count && before &&
        before->allocation == allocation->id && before->first_seen < launch_count &&
        address - before->address > 2 * SMALLEST_PART_BYTES)
        end = UMT_MIN(end, 2 * address - before->address);
    return end;
}

static const struct umt_allocation *find(const struct session *session, CUdevice ordinal,
                                         uint64_t address)
{
    const struct umt_allocation *allocation = umt_allocations_find(&session->tracker, address, 1);
    return allocation && allocation->backing && allocation->device == ordinal ? allocation : NULL;
}

void uses_of_range(struct session *session, CUdevice ordinal, uint64_t address, uint64_t bytes,
                   unsigned slot, use_list *uses)
{
    const struct umt_allocation *allocation;
    for (uint64_t end = address + bytes;
         address < end && (allocation = find(session, ordinal, address));) {
        const struct umt_buffer *buffer = allocation->backing;
        uint64_t stop = UMT_MIN(end, allocation->address + allocation->bytes);
        umt_vec_push(uses, (struct umt_use){buffer->number, address - allocation->address,
                                            stop - address, slot});
        address = stop;
    }
}

static bool is_covered(const use_list *uses, const struct umt_allocation *allocation,
                       uint64_t address)
{
    const struct umt_buffer *buffer = allocation->backing;
    umt_vec_each (use, uses)
        if (use->allocation == buffer->number &&
            address - allocation->address - use->offset < use->bytes)
            return true;
    return false;
}

void uses_of_pointers(struct session *session, CUdevice ordinal, const umt_words *words,
                      use_list *uses)
{
    if (++launch_count % (LIFETIME / 8) == 0)
        forget_old(session);
    const struct umt_allocation *allocation;
    umt_vec_each (word, words)
        if ((allocation = find(session, ordinal, *word)) && !blocks_use(*word))
            note(allocation, *word);
    unsigned slot = 0;
    umt_vec_each (word, words) {
        allocation = find(session, ordinal, *word);
        if (!allocation || is_covered(uses, allocation, *word))
            continue;
        uint64_t end = blocks_use(*word);
        if (!end) {
            note(allocation, *word);
            end = guess_end(session, allocation, *word);
        }
        uses_of_range(session, ordinal, *word, end - *word, slot++, uses);
    }
}
