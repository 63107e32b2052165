/* bound.c: each bound finds blocks that cannot all be on the device at once, lets the dearest of
 * them stay for free, and charges the rest the least that they can cost. */
#include "model/search/bound.h"

#include <math.h>

#include "model/replay/pcie.h"

#define MOST_PEAKS 16

struct claim {
    uint32_t allocation;
    uint32_t pages; /* that the GPU touches */
    double bytes;   /* that it takes on the device */
    double seconds; /* that it costs unless it is there */
    enum { UNBORN, ON_HOST, ANYWHERE } start;
};

struct claims {
    enum umt_pcie_limit limit; /* the only one that counts: each gives a bound of its own */
    UMT_VEC(struct claim) list;
    struct umt_map places; /* by block: its index, plus 1 */
};

static struct claim *claim_for(struct claims *claims, const struct umt_scenario *scenario,
                               const struct umt_use *use)
{
    uint64_t *place = umt_map_at(&claims->places, umt_block_key(&use->visit));
    if (!*place) {
        const struct umt_trace_allocation *allocation =
            &scenario->trace->allocations.items[use->visit.allocation];
        struct claim claim = {.allocation = use->visit.allocation,
                              .bytes = (double)umt_block_bytes(allocation, use->visit.block)};
        umt_vec_push(&claims->list, claim);
        *place = claims->list.count;
    }
    struct claim *claim = &claims->list.items[*place - 1];
    claim->pages |= use->visit.pages;
    claim->seconds += umt_pcie_load_of(scenario->machine, use, 0).seconds[claims->limit];
    return claim;
}

static void clear_claims(struct claims *claims)
{
    umt_vec_free(&claims->list);
    umt_map_free(&claims->places);
}

static int dearest_first(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    double first = a->seconds * b->bytes, second = b->seconds * a->bytes;
    return (first < second) - (first > second);
}

/* For claims that come dearest first: what of this one is left to pay. */
static double unless_it_fits(const struct claim *claim, double *room)
{
    double kept = fmin(*room, claim->bytes);
    *room -= kept;
    return claim->seconds * (1 - kept / claim->bytes);
}

static double room_of(const struct umt_scenario *scenario)
{
    return (double)scenario->budget_bytes / scenario->trace->sharers;
}

/* ---- Pinned: a block keeps its place for life ---- */

/* Marks the allocations that live when most `bytes` do. */
static void mark_peak(const struct umt_trace *trace, const double *bytes, bool *marked)
{
    const struct umt_trace_op *peak = trace->ops.items;
    double live = 0, most = 0;
    umt_vec_each (op, &trace->ops) {
        if (op->kind == UMT_OP_ALLOC || op->kind == UMT_OP_FREE)
            live += (op->kind == UMT_OP_ALLOC ? 1 : -1) * bytes[op->subject];
        if (live > most) {
            most = live;
            peak = op + 1;
        }
    }
    memset(marked, 0, trace->allocations.count);
    for (const struct umt_trace_op *op = trace->ops.items; op < peak; op++)
        if (op->kind == UMT_OP_ALLOC || op->kind == UMT_OP_FREE)
            marked[op->subject] = op->kind == UMT_OP_ALLOC && bytes[op->subject];
}

/* Each allocation is charged at one peak alone, so the peaks' costs add up. */
static double pinned_pcie_seconds(const struct umt_scenario *scenario, enum umt_pcie_limit limit)
{
    const struct umt_trace *trace = scenario->trace;
    struct claims claims = {.limit = limit};
    umt_vec_each (op, &trace->ops)
        if (op->counted && !umt_on_cpu(op))
            umt_each_use (use, trace, op)
                claim_for(&claims, scenario, use);
    umt_vec_sort(&claims.list, dearest_first);

    double *bytes = umt_calloc(trace->allocations.count, sizeof *bytes), seconds = 0;
    bool *marked = umt_calloc(trace->allocations.count, sizeof *marked);
    umt_vec_each (claim, &claims.list) {
        const struct umt_trace_allocation *allocation =
            &trace->allocations.items[claim->allocation];
        if (umt_is_movable(allocation, UMT_BACKEND_PINNED))
            bytes[claim->allocation] += claim->bytes;
        else if (!umt_is_fixed(allocation))
            seconds += claim->seconds;
    }
    for (int round = 0; round < MOST_PEAKS; round++) {
        mark_peak(trace, bytes, marked);
        double room = room_of(scenario);
        umt_vec_each (claim, &claims.list)
            if (marked[claim->allocation]) {
                seconds += unless_it_fits(claim, &room);
                bytes[claim->allocation] = 0;
            }
    }
    free(marked);
    free(bytes);
    clear_claims(&claims);
    return seconds;
}

/* ---- Managed: blocks move, so the run is cut into windows that each start as well as can be ----
 */

enum window_kind {
    WINDOW_OPERATION,
    WINDOW_CYCLE, /* until it holds more than fits, and the next operation adds nothing */
    WINDOW_RUN,
    WINDOW_KINDS,
};

struct windows {
    const struct umt_scenario *scenario;
    struct claims claims;
    struct umt_map host_pages; /* by block that anyone touched: what the CPU alone has written */
    double bytes, seconds;
};

/* A block that is not there at the start is used over PCIe, or copied once. */
static void close_window(struct windows *windows)
{
    double room = room_of(windows->scenario);
    umt_vec_each (claim, &windows->claims.list) {
        double absent = umt_round_up((uint64_t)claim->bytes, UMT_PAGE_BYTES) - claim->bytes;
        double moved = fmax(0, (double)(umt_bit_count(claim->pages) * UMT_PAGE_BYTES) - absent);
        claim->seconds = fmin(claim->seconds, moved / windows->scenario->machine->to_device_bytes);
    }
    umt_vec_sort(&windows->claims.list, dearest_first);
    umt_vec_each (claim, &windows->claims.list)
        if (claim->start != UNBORN)
            windows->seconds +=
                claim->start == ON_HOST ? claim->seconds : unless_it_fits(claim, &room);
    clear_claims(&windows->claims);
    windows->bytes = 0;
}

/* An entry of `host_pages` also keeps, in its high half, the pages that exist. */
static void add_to_window(struct windows *windows, const struct umt_use *use)
{
    uint64_t *state = umt_map_at(&windows->host_pages, umt_block_key(&use->visit));
    uint32_t on_host = (uint32_t)*state, existing = *state >> 32, pages = use->visit.pages;
    size_t count = windows->claims.list.count;
    struct claim *claim = claim_for(&windows->claims, windows->scenario, use);
    if (windows->claims.list.count > count) {
        claim->start = ON_HOST;
        windows->bytes += claim->bytes;
    }
    if (pages & ~existing)
        claim->start = UNBORN;
    else if (claim->start == ON_HOST && windows->claims.list.count > count && pages & ~on_host)
        claim->start = ANYWHERE;
    *state = (uint64_t)(existing | pages) << 32;
}

static bool adds_nothing(const struct windows *windows, const struct umt_trace_op *op)
{
    umt_each_use (use, windows->scenario->trace, op)
        if (!umt_map_find(&windows->claims.places, umt_block_key(&use->visit)))
            return false;
    return true;
}

static double managed_pcie_seconds(const struct umt_scenario *scenario, enum umt_pcie_limit limit,
                                   enum window_kind kind)
{
    const struct umt_trace *trace = scenario->trace;
    struct windows windows = {.scenario = scenario, .claims.limit = limit};
    umt_vec_each (op, &trace->ops) {
        if (op->use_count && (kind == WINDOW_OPERATION ||
                              (kind == WINDOW_CYCLE && windows.bytes > room_of(scenario) &&
                               adds_nothing(&windows, op))))
            close_window(&windows);
        umt_each_use (use, trace, op) {
            if (umt_is_fixed(&trace->allocations.items[use->visit.allocation]))
                continue;
            uint64_t key = umt_block_key(&use->visit);
            /* What happens outside the phase may have brought anything in. */
            uint32_t written = umt_on_cpu(op) && op->counted ? use->visit.written : 0;
            if (op->counted && !umt_on_cpu(op))
                add_to_window(&windows, use);
            else
                *umt_map_at(&windows.host_pages, key) |= (uint64_t)use->visit.pages << 32 | written;
        }
    }
    close_window(&windows);
    umt_map_free(&windows.host_pages);
    return windows.seconds;
}

double umt_fixed_bound(const struct umt_scenario *scenario)
{
    double pcie = 0, base = 0, copying = 0;
    for (enum umt_pcie_limit limit = 0; limit < UMT_PCIE_LIMITS; limit++)
        if (scenario->backend == UMT_BACKEND_PINNED)
            pcie = fmax(pcie, pinned_pcie_seconds(scenario, limit));
        else
            for (enum window_kind kind = 0; kind < WINDOW_KINDS; kind++)
                pcie = fmax(pcie, managed_pcie_seconds(scenario, limit, kind));
    umt_vec_each (op, &scenario->trace->ops)
        if (op->counted && umt_is_gpu_work(scenario->trace, op, scenario->backend))
            *(umt_on_cpu(op) ? &copying : &base) +=
                umt_base_seconds(scenario->machine, scenario->trace, op);
    return copying + umt_overlap(base, pcie);
}
double umt_paging_bound(const struct umt_scenario *s)
{
    return umt_fixed_bound(s);
}
