#include "recording/live.h"

#include "recording/spans.h"
#include "support/numbers.h"

struct entry {
    struct umt_alloc alloc; /* first, so that a pointer to either is one to both */
    struct umt_range_node range;
};

static uint64_t end_of(const struct umt_alloc *alloc)
{
    return alloc->address + alloc->bytes;
}

static struct umt_range_index *layer_of(struct umt_live *live, const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_PART ? &live->parts : &live->wholes;
}

static uint64_t counted_bytes(const struct umt_alloc *alloc)
{
    return alloc->kind == UMT_MEMORY_PART || alloc->kind == UMT_MEMORY_HOST ? 0 : alloc->bytes;
}

static void remove_overlapping(struct umt_live *live, const struct umt_range_index *layer,
                               const struct umt_alloc *range)
{
    for (const struct umt_alloc *old; (old = umt_range_find(layer, range->address, range->bytes));)
        umt_live_remove(live, old->id);
}

void umt_live_add(struct umt_live *live, const struct umt_alloc *alloc)
{
    struct umt_range_index *layer = layer_of(live, alloc);
    umt_live_remove(live, alloc->id);
    remove_overlapping(live, layer, alloc);
    struct entry *entry = umt_calloc(1, sizeof *entry);
    entry->alloc = *alloc;
    umt_range_insert(layer, &entry->range, alloc->address, alloc->bytes, entry);
    umt_map_put_pointer(&live->by_id, alloc->id, entry);
    live->bytes += counted_bytes(alloc);
}

void umt_live_remove(struct umt_live *live, uint64_t id)
{
    struct entry *entry = umt_map_pointer(&live->by_id, id);
    if (!entry)
        return;
    const struct umt_alloc *alloc = &entry->alloc;
    if (alloc->kind != UMT_MEMORY_PART)
        remove_overlapping(live, &live->parts, alloc);
    umt_range_remove(layer_of(live, alloc), &entry->range);
    umt_map_remove(&live->by_id, id);
    live->bytes -= counted_bytes(alloc);
    if (live->on_end)
        live->on_end(live->context, alloc);
    free(entry);
}

void umt_live_free(struct umt_live *live)
{
    for (size_t i = 0; i < live->by_id.capacity; i++)
        if (live->by_id.entries[i].used)
            free(umt_map_pointer(&live->by_id, live->by_id.entries[i].key));
    umt_map_free(&live->by_id);
    live->wholes = live->parts = (struct umt_range_index){0};
    live->bytes = 0;
}

const struct umt_alloc *umt_live_find(const struct umt_live *live, uint64_t id)
{
    return umt_map_pointer(&live->by_id, id);
}

const struct umt_alloc *umt_live_at(const struct umt_live *live, uint64_t address)
{
    const struct umt_alloc *part = umt_range_find(&live->parts, address, 1);
    return part ? part : umt_range_find(&live->wholes, address, 1);
}

/* The lowest stretch of the range; it has no `alloc` if nothing there is allocated. */
static struct umt_stretch first_stretch(const struct umt_live *live, uint64_t begin, uint64_t end)
{
    const struct umt_alloc *whole = umt_range_find(&live->wholes, begin, end - begin);
    const struct umt_alloc *part = umt_range_find(&live->parts, begin, end - begin);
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

void umt_live_split_span(const struct umt_live *live, const struct umt_page_use *span,
                         umt_stretches *stretches)
{
    uint64_t address = span->page << UMT_PAGE_SHIFT, bytes = umt_span_pages(span) * UMT_PAGE_BYTES;
    struct umt_stretch *last =
        stretches->count == 1 && !live->parts.count ? stretches->items : NULL;
    if (last && last->alloc->address <= address && address + bytes <= end_of(last->alloc)) {
        last->address = address;
        last->bytes = bytes;
    } else {
        umt_live_split(live, address, bytes, stretches);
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
