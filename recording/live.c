#include "recording/live.h"

#include "support/numbers.h"

static uint64_t end_of(const struct umt_alloc *alloc)
{
    return alloc->address + alloc->bytes;
}

/* The index of the first allocation that ends above the address. */
static size_t first_above(const umt_alloc_layer *layer, uint64_t address)
{
    size_t low = 0, high = layer->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (end_of(layer->items[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The lowest allocation that overlaps the range. */
static const struct umt_alloc *first_in(const umt_alloc_layer *layer, uint64_t begin, uint64_t end)
{
    size_t i = first_above(layer, begin);
    return begin < end && i < layer->count && layer->items[i]->address < end ? layer->items[i]
                                                                             : NULL;
}

static umt_alloc_layer *layer_of(struct umt_live *live, const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_PART ? &live->parts : &live->wholes;
}

static uint64_t counted_bytes(const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_PART || alloc->kind == UMT_MEMORY_HOST ? 0 : alloc->bytes;
}

static void remove_overlapping(struct umt_live *live, const umt_alloc_layer *layer,
                               const struct umt_alloc *range)
{
    for (const struct umt_alloc *old; (old = first_in(layer, range->address, end_of(range)));)
        umt_live_remove(live, old->id);
}

void umt_live_add(struct umt_live *live, const struct umt_alloc *alloc)
{
    umt_alloc_layer *layer = layer_of(live, alloc);
    umt_live_remove(live, alloc->id);
    remove_overlapping(live, layer, alloc);
    struct umt_alloc *copy = umt_calloc(1, sizeof *copy);
    *copy = *alloc;
    if (alloc->bytes)
        umt_vec_insert(layer, first_above(layer, alloc->address), copy);
    umt_map_put_pointer(&live->by_id, alloc->id, copy);
    live->bytes += counted_bytes(alloc);
}

void umt_live_remove(struct umt_live *live, uint64_t id)
{
    struct umt_alloc *alloc = umt_map_pointer(&live->by_id, id);
    if (!alloc)
        return;
    if (alloc->kind != UMT_MEMORY_PART)
        remove_overlapping(live, &live->parts, alloc);
    umt_alloc_layer *layer = layer_of(live, alloc);
    if (alloc->bytes)
        umt_vec_remove(layer, first_above(layer, alloc->address));
    umt_map_remove(&live->by_id, id);
    live->bytes -= counted_bytes(alloc);
    if (live->on_end)
        live->on_end(live->context, alloc);
    free(alloc);
}

void umt_live_free(struct umt_live *live)
{
    for (size_t i = 0; i < live->by_id.capacity; i++)
        if (live->by_id.entries[i].used)
            free(umt_map_pointer(&live->by_id, live->by_id.entries[i].key));
    umt_map_free(&live->by_id);
    umt_vec_free(&live->wholes);
    umt_vec_free(&live->parts);
    live->bytes = 0;
}

const struct umt_alloc *umt_live_find(const struct umt_live *live, uint64_t id)
{
    return umt_map_pointer(&live->by_id, id);
}

const struct umt_alloc *umt_live_at(const struct umt_live *live, uint64_t address)
{
    const struct umt_alloc *part = first_in(&live->parts, address, address + 1);
    return part ? part : first_in(&live->wholes, address, address + 1);
}

/* The lowest stretch of the range; it has no `alloc` if nothing there is allocated. */
static struct umt_stretch first_stretch(const struct umt_live *live, uint64_t begin, uint64_t end)
{
    const struct umt_alloc *whole = first_in(&live->wholes, begin, end);
    const struct umt_alloc *part = first_in(&live->parts, begin, end);
    if (!whole && !part)
        return (struct umt_stretch){0};
    bool part_first = part && (!whole || part->address <= UMT_MAX(begin, whole->address));
    const struct umt_alloc *alloc = part_first ? part : whole;
    begin = UMT_MAX(begin, alloc->address);
    end = UMT_MIN(end, end_of(alloc));
    if (part && !part_first)
        end = UMT_MIN(end, part->address);
    bool held = whole && whole->address <= begin;
    if (whole)
        end = UMT_MIN(end, held ? end_of(whole) : whole->address);
    return (struct umt_stretch){
        .alloc = alloc, .holder = held ? whole : alloc, .address = begin, .bytes = end - begin};
}

void umt_live_split(const struct umt_live *live, uint64_t address, uint64_t bytes,
                    umt_stretches *stretches)
{
    uint64_t end = address + UMT_MIN(bytes, UINT64_MAX - address), allocated = 0;
    stretches->count = 0;
    while (address < end) {
        struct umt_stretch stretch = first_stretch(live, address, end);
        if (!stretch.alloc)
            break;
        stretch.bytes_before = allocated;
        allocated += stretch.bytes;
        address = stretch.address + stretch.bytes;
        umt_vec_push(stretches, stretch);
    }
    umt_vec_each (stretch, stretches)
        stretch->share = (double)stretch->bytes / (double)allocated;
}

void umt_live_split_page(const struct umt_live *live, uint64_t page, umt_stretches *stretches)
{
    umt_live_split(live, page << UMT_PAGE_SHIFT, UMT_PAGE_BYTES, stretches);
}

void umt_live_split_next_page(const struct umt_live *live, uint64_t page, umt_stretches *stretches)
{
    uint64_t address = page << UMT_PAGE_SHIFT;
    struct umt_stretch *last =
        stretches->count == 1 && !live->parts.count ? stretches->items : NULL;
    if (last && last->alloc->address <= address &&
        address + UMT_PAGE_BYTES <= end_of(last->alloc)) {
        last->address = address;
        last->bytes = UMT_PAGE_BYTES;
    } else {
        umt_live_split_page(live, page, stretches);
    }
}

uint64_t umt_stretch_portion(const umt_stretches *stretches, const struct umt_stretch *stretch,
                             uint64_t count)
{
    if (stretches->count == 1)
        return count;
    const struct umt_stretch *last = &stretches->items[stretches->count - 1];
    uint64_t allocated = last->bytes_before + last->bytes;
    __uint128_t wide = count;
    return (uint64_t)(wide * (stretch->bytes_before + stretch->bytes) / allocated -
                      wide * stretch->bytes_before / allocated);
}
