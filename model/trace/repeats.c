#include "model/trace/repeats.h"

#include <math.h>

#define LARGE_TRACE_BYTES (48 * UMT_MIB)
#define TOLERANCE 0.1

static uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Its kernel and its blocks, and a log's own order. */
static uint64_t shape_of(const struct umt_trace *trace, const struct umt_trace_op *op)
{
    uint64_t hash = mixed(op->kind, (uint64_t)op->subject << 8);
    umt_each_use (use, trace, op)
        hash = mixed(mixed(hash, umt_block_key(&use->visit)), use->visit.written != 0);
    for (size_t i = 0; i < op->visit_count; i++) {
        const struct umt_block_visit *visit = &trace->visits.items[op->first_visit + i];
        hash =
            mixed(mixed(hash, umt_block_key(visit)), (uint64_t)visit->pages << 32 | visit->written);
    }
    return hash;
}

static bool are_close(double a, double b)
{
    return fabs(a - b) <= TOLERANCE * fmax(a, b);
}

/* Sampled counts are noisy by the block, so they are compared by the allocation. */
static bool are_alike(const struct umt_block_use *a, const struct umt_block_use *b, size_t count)
{
    double bytes[2] = {0}, pages[2] = {0};
    for (size_t i = 0; i < count; i++) {
        if (umt_block_key(&a[i].visit) != umt_block_key(&b[i].visit))
            return false;
        bytes[0] += a[i].bytes;
        bytes[1] += b[i].bytes;
        pages[0] += umt_bit_count(a[i].visit.pages);
        pages[1] += umt_bit_count(b[i].visit.pages);
        if (i + 1 < count && a[i + 1].visit.allocation == a[i].visit.allocation)
            continue;
        if (!are_close(bytes[0], bytes[1]) || !are_close(pages[0], pages[1]))
            return false;
        bytes[0] = bytes[1] = pages[0] = pages[1] = 0;
    }
    return true;
}

void umt_fold_repeat(struct umt_trace *trace, struct umt_map *earlier)
{
    size_t bytes = trace->uses.count * sizeof(struct umt_block_use) +
                   trace->visits.count * sizeof(struct umt_block_visit);
    if (bytes < LARGE_TRACE_BYTES)
        return;
    struct umt_trace_op *op = &trace->ops.items[trace->ops.count - 1];
    if (!op->use_count || op->shares_uses)
        return;
    uint64_t *place = umt_map_at(earlier, shape_of(trace, op));
    const struct umt_trace_op *other = *place ? &trace->ops.items[*place - 1] : NULL;
    if (!other || other->use_count != op->use_count || other->visit_count != op->visit_count ||
        !are_alike(trace->uses.items + op->first_use, trace->uses.items + other->first_use,
                   op->use_count)) {
        *place = trace->ops.count;
        return;
    }
    trace->uses.count = op->first_use;
    trace->visits.count = op->first_visit;
    op->shares_uses = true;
    op->first_use = other->first_use;
    op->first_visit = other->first_visit;
}
