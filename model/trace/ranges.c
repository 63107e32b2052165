#include "model/trace/ranges.h"

static bool holds(const void *live, uint64_t allocation, uint64_t address)
{
    (void)address;
    return umt_live_find(live, allocation);
}

struct umt_range_finder umt_range_finder_of(struct umt_trace *trace, const struct umt_live *live)
{
    return (struct umt_range_finder){trace, live, .extents = {.holds = holds, .owner = live}};
}

static struct umt_trace_op *last_op(const struct umt_trace *trace)
{
    return &trace->ops.items[trace->ops.count - 1];
}

/* Cuts the range off at its allocation's end. Without `most_bytes`, it reaches no further. */
static void add_range(struct umt_trace *trace, struct umt_trace_range range)
{
    uint64_t rest = trace->allocations.items[range.allocation].bytes - range.offset;
    range.bytes = UMT_MIN(range.bytes, rest);
    range.most_bytes = UMT_MIN(UMT_MAX(range.bytes, range.most_bytes), rest);
    umt_vec_push(&trace->ranges, range);
    last_op(trace)->range_count++;
}

void umt_ranges_end_parts(struct umt_range_finder *finder, const struct umt_alloc *whole)
{
    for (const struct umt_alloc *part;
         (part = umt_range_find(&finder->parts.parts, whole->address, whole->bytes));)
        umt_live_remove(&finder->parts, part->id);
}

static bool is_covered(const struct umt_trace *trace, const struct umt_pointer *pointer)
{
    umt_each_range (range, trace, last_op(trace))
        if (range->allocation == pointer->alloc && pointer->offset - range->offset < range->bytes)
            return true;
    return false;
}

/* A pointer into a part means that part. Any other is guessed to reach as far as the next. */
void umt_ranges_of_pointers(struct umt_range_finder *finder, const struct umt_launch *launch)
{
    const struct umt_trace_allocation *allocations = finder->trace->allocations.items;
    const struct umt_pointer *pointed = launch->pointed;
    const struct umt_trace_op *op = last_op(finder->trace);
    umt_extents_begin_launch(&finder->extents, op->subject + UINT64_C(1), op->threads);
    for (size_t i = 0; i < launch->pointed_count; i++) {
        uint64_t base = allocations[pointed[i].alloc].address;
        uint64_t address = base + pointed[i].offset;
        if (!umt_live_at(&finder->parts, address) && !umt_pointer_looks_stale(address, base))
            umt_extents_note(&finder->extents, pointed[i].alloc, base, address);
    }
    for (size_t i = 0; i < launch->pointed_count; i++) {
        uint64_t base = allocations[pointed[i].alloc].address, address = base + pointed[i].offset;
        const struct umt_alloc *part = umt_live_at(&finder->parts, address);
        if (is_covered(finder->trace, &pointed[i]) ||
            umt_pointer_looks_stale(address, part ? part->address : base))
            continue;
        struct umt_extent extent = part ? (struct umt_extent){.limit = part->address + part->bytes}
                                        : umt_extents_guess(&finder->extents, address);
        add_range(finder->trace, (struct umt_trace_range){.allocation = pointed[i].alloc,
                                                          .is_open = extent.is_open,
                                                          .offset = pointed[i].offset,
                                                          .bytes = extent.limit - address,
                                                          .most_bytes = part ? 0 : UINT64_MAX});
    }
}

void umt_ranges_of_uses(struct umt_range_finder *finder, bool whole)
{
    const struct umt_trace_op *op = last_op(finder->trace);
    const struct umt_block_use *uses = finder->trace->uses.items + op->first_use;
    for (size_t first = 0, i = 0; i < op->use_count; i++) {
        const struct umt_block_visit *last = &uses[i].visit;
        if (i + 1 < op->use_count && uses[i + 1].visit.allocation == last->allocation)
            continue;
        uint64_t begin = whole ? 0 : uses[first].visit.block * UMT_BLOCK_BYTES;
        uint64_t end = whole ? UINT64_MAX : (last->block + UINT64_C(1)) * UMT_BLOCK_BYTES;
        add_range(finder->trace, (struct umt_trace_range){last->allocation, .offset = begin,
                                                          .bytes = end - begin});
        first = i + 1;
    }
}

/* The hooks pass over small copies. */
void umt_ranges_of_copy(struct umt_range_finder *finder, const struct umt_copy *copy)
{
    const uint64_t ends[] = {copy->destination, copy->source};
    for (size_t i = 0; copy->bytes >= UMT_MIB && i < UMT_COUNT(ends); i++) {
        const struct umt_alloc *alloc = umt_live_at(finder->live, ends[i]);
        if (alloc)
            add_range(finder->trace,
                      (struct umt_trace_range){alloc->id, .offset = ends[i] - alloc->address,
                                               .bytes = copy->bytes});
    }
}

void umt_range_finder_free(struct umt_range_finder *finder)
{
    umt_extents_free(&finder->extents);
    umt_live_free(&finder->parts);
}
