#include "preload/uses.h"

#include "plans/extents.h"
#include "preload/blocks.h"

static bool holds(const void *tracker, uint64_t id, uint64_t address)
{
    const struct umt_allocation *allocation = umt_allocations_find(tracker, address, 1);
    return allocation && allocation->id == id;
}

static struct umt_extents extents = {.holds = holds};

static void note(const struct umt_allocation *allocation, uint64_t address)
{
    umt_extents_note(&extents, allocation->id, allocation->address, address);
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
                                            stop - address, .slot = slot});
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

void uses_of_pointers(struct session *session, CUdevice ordinal,
                      const struct umt_policy_launch *launch, const umt_words *words,
                      use_list *uses)
{
    extents.owner = &session->tracker;
    umt_extents_begin_launch(&extents, launch->key, launch->threads);
    const struct umt_allocation *allocation;
    umt_vec_each (word, words)
        if ((allocation = find(session, ordinal, *word)) &&
            !umt_pointer_looks_stale(*word, allocation->address) && !blocks_find(*word).end)
            note(allocation, *word);
    unsigned slot = 0;
    umt_vec_each (word, words) {
        allocation = find(session, ordinal, *word);
        if (!allocation)
            continue;
        struct block_span block = blocks_find(*word);
        if (umt_pointer_looks_stale(*word, block.end ? block.start : allocation->address))
            continue;
        if (block.is_free)
            blocks_keep(*word, 1);
        if (block.was_dropped_long_ago || is_covered(uses, allocation, *word))
            continue;
        struct umt_extent extent = {.limit = block.end};
        if (!block.end) {
            note(allocation, *word);
            extent = umt_extents_guess(&extents, *word);
            extent.limit = end_of_run(session, allocation, extent.limit);
        }
        uses_of_range(session, ordinal, *word, extent.limit - *word, slot++, uses);
        uses->items[uses->count - 1].is_open = extent.is_open;
    }
}
