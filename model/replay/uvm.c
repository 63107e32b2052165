#include "model/replay/uvm.h"

/* The driver's own work, beside the copies. docs/model.md says where each figure comes from. */
#define BATCH_SECONDS 11.7e-6 /* to fetch a batch of faults and replay it, or to take a request */
#define SERVICE_SECONDS 3e-6  /* for each page in it that is served by itself */
/* To take a faulted byte from a CPU that has mapped it. */
#define UNMAPPED_BYTE_SECONDS (0.053e-6 / UMT_KIB)

#define PREFETCH_PERCENT 51
/* From this release on, the tree prefetches only towards a preferred location. */
#define RELEASE_HEEDING_PREFERENCE 590

#define CPU UMT_SIDE_CPU
#define GPU UMT_SIDE_GPU

static uint32_t all_pages(const struct umt_block *block)
{
    return umt_pages_within(0, 0, block->bytes);
}

static bool exists(const struct umt_block *block)
{
    return block->resident[CPU] | block->resident[GPU];
}

static double share_of_chunk(const struct umt_block *block)
{
    return (double)block->bytes / UMT_BLOCK_BYTES;
}

static double bytes_of(const struct umt_block *block, uint32_t pages)
{
    uint64_t bytes = umt_bit_count(pages) * UMT_PAGE_BYTES;
    if (pages >> ((block->bytes - 1) >> UMT_PAGE_SHIFT))
        bytes -= umt_round_up(block->bytes, UMT_PAGE_BYTES) - block->bytes;
    return (double)bytes;
}

/* The cost comes with the driver's own work, and gains the time of its copies. */
static void charge(struct umt_uvm *uvm, const struct umt_block *block, struct umt_cost *cost)
{
    cost->seconds *= uvm->machine->paging_scale;
    cost->seconds += cost->h2d_bytes / uvm->machine->to_device_bytes +
                     cost->d2h_bytes / uvm->machine->to_host_bytes;
    if (!uvm->timed)
        cost->seconds = 0;
    umt_costs_mark(uvm->costs, block->allocation, block->index, cost);
    umt_costs_charge(uvm->costs, block->allocation, cost);
}

/* ---- Mappings ---- */

static void drop(struct umt_block *block, enum umt_side side, uint32_t pages)
{
    block->resident[side] &= ~pages;
    block->readable[side] &= ~pages;
    block->writable[side] &= ~pages;
}

static void map(struct umt_block *block, enum umt_side side, uint32_t pages)
{
    block->readable[side] |= pages;
    if (!block->read_mostly)
        block->writable[side] |= pages;
}

static void map_accessed_by(struct umt_block *block)
{
    if (block->accessed_by_gpu && !block->read_mostly && !block->prefers[GPU])
        map(block, GPU, block->resident[CPU]);
}

static void unmap_remote(struct umt_block *block)
{
    drop(block, GPU, ~block->resident[GPU]);
}

/* ---- Chunks: evicted in order of arrival, whatever their use or advice ---- */

static void unlink_chunk(struct umt_block *block)
{
    block->older->newer = block->newer;
    block->newer->older = block->older;
}

static void append_chunk(struct umt_block *list, struct umt_block *block)
{
    if (block->newer)
        unlink_chunk(block);
    block->older = list->older;
    block->newer = list;
    list->older->newer = block;
    list->older = block;
}

void umt_uvm_release(struct umt_uvm *uvm, struct umt_block *block)
{
    if (!block->newer)
        return;
    unlink_chunk(block);
    block->older = block->newer = NULL;
    uvm->held_bytes -= block->bytes;
}

/* Nothing tracks which pages are dirty, so all go back but duplicates. */
static void evict(struct umt_uvm *uvm, struct umt_block *block)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list is a ring */
    uint32_t pages = block->resident[GPU];
    double chunks = pages ? share_of_chunk(block) : 0;
    struct umt_cost cost = {.evictions = chunks,
                            .d2h_bytes = bytes_of(block, pages & ~block->resident[CPU]),
                            .seconds = chunks * UMT_UVM_CHUNK_SECONDS};
    charge(uvm, block, &cost);
    drop(block, GPU, pages);
    block->resident[CPU] |= pages;
    block->evicted |= pages;
    map_accessed_by(block);
    block->used_remotely |= pages & block->readable[GPU];
    umt_uvm_release(uvm, block);
}

static void make_room(struct umt_uvm *uvm, int64_t bytes)
{
    while (uvm->held_bytes && uvm->held_bytes + bytes > uvm->capacity_bytes)
        evict(uvm, uvm->unused.newer != &uvm->unused ? uvm->unused.newer : uvm->used.newer);
}

/* Short blocks share chunks, so each takes only its own size. */
static void claim_chunk(struct umt_uvm *uvm, struct umt_block *block, struct umt_cost *cost)
{
    if (!block->newer) {
        make_room(uvm, block->bytes);
        uvm->held_bytes += block->bytes;
        cost->seconds += share_of_chunk(block) * UMT_UVM_CHUNK_SECONDS;
    }
    append_chunk(&uvm->used, block);
}

static void retire_if_empty(struct umt_uvm *uvm, struct umt_block *block)
{
    if (block->newer && !block->resident[GPU])
        append_chunk(&uvm->unused, block);
}

void umt_uvm_open(struct umt_uvm *uvm, struct umt_cost_accumulator *costs, uint64_t capacity_bytes)
{
    *uvm = (struct umt_uvm){.costs = costs, .machine = costs->prediction->scenario.machine};
    uvm->unused.older = uvm->unused.newer = &uvm->unused;
    uvm->used.older = uvm->used.newer = &uvm->used;
    umt_uvm_set_capacity(uvm, capacity_bytes);
}

void umt_uvm_set_capacity(struct umt_uvm *uvm, uint64_t capacity_bytes)
{
    uvm->capacity_bytes = (int64_t)UMT_MIN(capacity_bytes, INT64_MAX);
    make_room(uvm, 0);
}

/* ---- Migration ---- */

/* Pages that are resident nowhere come into being without a copy. */
static void make_resident(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                          uint32_t pages, struct umt_cost *cost)
{
    uint32_t copied = pages & block->resident[!side] & ~block->resident[side];
    if (side == GPU) {
        if (copied & block->readable[CPU] && !block->resident[GPU])
            cost->seconds += share_of_chunk(block) * UMT_UVM_UNMAP_SECONDS;
        claim_chunk(uvm, block, cost);
        cost->h2d_bytes += bytes_of(block, copied);
        cost->refetched_bytes += bytes_of(block, copied & block->evicted);
        cost->bounced_bytes += bytes_of(block, copied & block->taken);
        block->evicted &= ~pages;
        block->taken &= ~pages;
    } else {
        if (!exists(block))
            cost->seconds += share_of_chunk(block) * UMT_UVM_CHUNK_SECONDS;
        cost->d2h_bytes += bytes_of(block, copied);
        block->taken |= copied;
    }
    block->resident[side] |= pages;
    if (block->read_mostly)
        block->writable[!side] &= ~copied;
    else
        drop(block, !side, pages & block->resident[!side]);
}

void umt_uvm_take_request(struct umt_uvm *uvm, const struct umt_block *first, uint64_t blocks)
{
    struct umt_cost cost = {.seconds = BATCH_SECONDS + (double)blocks * SERVICE_SECONDS};
    charge(uvm, first, &cost);
}

void umt_uvm_prefetch(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                      uint32_t pages)
{
    struct umt_cost cost = {0};
    pages &= all_pages(block);
    make_resident(uvm, block, side, pages, &cost);
    map(block, side, pages);
    map_accessed_by(block);
    retire_if_empty(uvm, block);
    charge(uvm, block, &cost);
}

/* ---- Faults ---- */

/* The CPU cannot map the GPU's memory, so only the GPU ever leaves a page where it is. */
static enum umt_side destination_of(const struct umt_block *block, enum umt_side side,
                                    uint32_t page)
{
    if (side == CPU || block->read_mostly || block->prefers[GPU] || block->resident[GPU] & page)
        return side;
    bool stays = block->prefers[CPU] || (block->accessed_by_gpu && block->resident[CPU] & page);
    return stays ? CPU : GPU;
}

/* The largest aligned region around the page of which more than 51% is marked. */
static uint32_t dense_region(uint32_t all, uint32_t marked, uint32_t page)
{
    unsigned index = (unsigned)__builtin_ctz(page);
    for (unsigned size = UMT_BLOCK_PAGES; size > 1; size /= 2) {
        uint32_t region = UINT32_MAX >> (UMT_BLOCK_PAGES - size) << (index & -size) & all;
        if (umt_bit_count(marked & region) * 100 > umt_bit_count(region) * PREFETCH_PERCENT)
            return region;
    }
    return page;
}

/* The pages that a batch of faults brings whole. It is worked out once, so it does not cascade. */
static uint32_t prefetched_with(const struct umt_uvm *uvm, const struct umt_block *block,
                                enum umt_side destination, uint32_t faulted)
{
    uint32_t all = all_pages(block), selected = 0;
    if (!exists(block) && block->prefers[destination])
        return all;
    if (uvm->machine->driver_release >= RELEASE_HEEDING_PREFERENCE && block->prefers[!destination])
        return 0;
    for (uint32_t rest = faulted; rest; rest &= ~selected)
        selected |= dense_region(all, block->resident[destination] | faulted, rest & -rest);
    if (destination == CPU)
        selected &= ~(block->resident[CPU] & block->readable[CPU]);
    return selected;
}

/* The lowest waiting pages that go the same way. A write under ReadMostly comes alone. */
static uint32_t next_batch(const struct umt_block *block, enum umt_side side, uint32_t waiting,
                           const struct umt_block_visit *visit)
{
    uint32_t batch = waiting & -waiting;
    unsigned more = block->read_mostly && visit->written ? 0 : visit->more_batch_pages;
    enum umt_side destination = destination_of(block, side, batch);
    for (waiting &= ~batch; more && waiting; more--, waiting &= waiting - 1) {
        if (destination_of(block, side, waiting & -waiting) != destination)
            break;
        batch |= waiting & -waiting;
    }
    return batch;
}

/* `piecemeal` pages are served 4 KiB at a time. The faults of other blocks fill the batch. */
static void count_faults(enum umt_side side, uint32_t faulted, uint32_t piecemeal,
                         const struct umt_block_visit *visit, struct umt_cost *cost)
{
    double grains = umt_bit_count(piecemeal) * visit->grains;
    double pages = umt_bit_count(faulted & ~piecemeal);
    if (side == CPU) {
        cost->cpu_faults += grains + pages;
        return;
    }
    cost->faults += grains + pages * (1 + visit->more_batch_grains);
    cost->seconds += (grains + pages) * SERVICE_SECONDS +
                     umt_bit_count(faulted) / (1.0 + visit->more_batch_pages) * BATCH_SECONDS;
}

/* Under ReadMostly a write takes one 4 KiB page alone, and its neighbours become read-only. */
static void collapse(struct umt_block *block, enum umt_side side, uint32_t page, uint32_t region)
{
    drop(block, !side, page);
    block->writable[side] = (block->writable[side] & ~region) | page;
}

static void serve_batch(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                        uint32_t faulted, const struct umt_block_visit *visit,
                        struct umt_cost *cost)
{
    enum umt_side destination = destination_of(block, side, faulted & -faulted);
    uint32_t region = prefetched_with(uvm, block, destination, faulted), pages = region | faulted;
    uint32_t collapsing = block->read_mostly ? visit->written & faulted : 0;
    count_faults(side, faulted, collapsing | (faulted & ~region), visit, cost);
    if (destination == GPU)
        cost->seconds += bytes_of(block, pages & block->readable[CPU] & ~block->resident[GPU]) *
                         UNMAPPED_BYTE_SECONDS;

    make_resident(uvm, block, destination, pages, cost);
    map(block, side, pages);
    if (destination != side)
        block->used_remotely |= pages;
    if (collapsing)
        collapse(block, side, collapsing, region);
    map_accessed_by(block);
}

void umt_uvm_touch(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                   const struct umt_block_visit *visit)
{
    uint32_t waiting = umt_uvm_would_fault(block, side, visit);
    if (!waiting)
        return;
    struct umt_cost cost = {0};
    while (waiting) {
        uint32_t faulted = next_batch(block, side, waiting, visit);
        serve_batch(uvm, block, side, faulted, visit, &cost);
        uint32_t passed = UINT32_MAX >> __builtin_clz(faulted);
        waiting = umt_uvm_would_fault(block, side, visit) & ~passed;
    }
    retire_if_empty(uvm, block);
    charge(uvm, block, &cost);
}

/* ---- Advice: none of it moves data ---- */

static void set_read_mostly(struct umt_block *block, bool wanted)
{
    block->read_mostly = wanted;
    if (wanted) {
        unmap_remote(block);
        block->writable[CPU] = block->writable[GPU] = 0;
    } else {
        enum umt_side kept = block->prefers[GPU] ? GPU : CPU;
        drop(block, !kept, block->resident[kept]);
    }
}

void umt_uvm_advise(struct umt_uvm *uvm, struct umt_block *block, enum umt_hint_kind advice,
                    enum umt_side side, uint32_t pages)
{
    switch (advice) {
    case UMT_HINT_SET_READ_MOSTLY:
    case UMT_HINT_UNSET_READ_MOSTLY:
        set_read_mostly(block, advice == UMT_HINT_SET_READ_MOSTLY);
        break;
    case UMT_HINT_SET_PREFERRED:
    case UMT_HINT_UNSET_PREFERRED:
        block->prefers[side] = advice == UMT_HINT_SET_PREFERRED;
        block->prefers[!side] = false;
        if (block->prefers[GPU])
            unmap_remote(block);
        break;
    case UMT_HINT_SET_ACCESSED_BY:
    case UMT_HINT_UNSET_ACCESSED_BY:
        if (side == GPU)
            block->accessed_by_gpu = advice == UMT_HINT_SET_ACCESSED_BY;
        break;
    case UMT_HINT_DISCARD:
        drop(block, CPU, pages);
        drop(block, GPU, pages);
        break;
    case UMT_HINT_PREFETCH:
        break;
    }
    map_accessed_by(block);
    retire_if_empty(uvm, block);
}
