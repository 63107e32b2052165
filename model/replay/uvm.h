/* uvm.h: the rules of NVIDIA's Unified Memory driver, for one GPU on PCIe.
 *
 * State is kept by 64 KiB page, as a bit in a mask of its 2 MiB block. Where the driver works by
 * 4 KiB, the faults are counted so, but the whole page changes state.
 * Costs go to an accumulator, under the allocation of the block that moves. */
#pragma once

#include "model/replay/cost_accumulator.h"

#define UMT_UVM_CHUNK_SECONDS 50e-6  /* to give a block memory, or to take it away */
#define UMT_UVM_UNMAP_SECONDS 110e-6 /* to take a block from a CPU that has mapped it */

enum umt_side { UMT_SIDE_CPU, UMT_SIDE_GPU, UMT_SIDES };

/* A zeroed one, given its allocation and size, is untouched and has no advice. */
struct umt_block {
    uint32_t resident[UMT_SIDES]; /* pages with valid data there; both, only under ReadMostly */
    uint32_t readable[UMT_SIDES], writable[UMT_SIDES]; /* pages mapped, wherever they lie */
    uint32_t evicted, taken; /* why pages last left the GPU: for room, or for the CPU */
    uint32_t used_remotely;  /* pages that became remote for the GPU; the caller resets it */
    uint32_t allocation, index, bytes;
    bool prefers[UMT_SIDES], accessed_by_gpu, read_mostly;
    struct umt_block *older, *newer; /* in a list of the GPU's chunks; NULL if it has none */
};

/* It points into itself, so it must not move. */
struct umt_uvm {
    struct umt_cost_accumulator *costs;
    const struct umt_machine *machine;
    int64_t capacity_bytes, held_bytes;
    struct umt_block unused, used; /* list heads: victims come from the first, then the second */
    bool timed;                    /* whether the GPU waits for what happens now */
};

void umt_uvm_open(struct umt_uvm *uvm, struct umt_cost_accumulator *costs, uint64_t capacity_bytes);
/* For memory that is not paged: it evicts, and is never evicted. */
void umt_uvm_set_capacity(struct umt_uvm *uvm, uint64_t capacity_bytes);

static inline uint32_t umt_uvm_would_fault(const struct umt_block *block, enum umt_side side,
                                           const struct umt_block_visit *visit)
{
    return (visit->pages & ~block->readable[side]) | (visit->written & ~block->writable[side]);
}

void umt_uvm_touch(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                   const struct umt_block_visit *visit);
/* What a call to prefetch so many blocks costs even if nothing moves. */
void umt_uvm_take_request(struct umt_uvm *uvm, const struct umt_block *first, uint64_t blocks);
void umt_uvm_prefetch(struct umt_uvm *uvm, struct umt_block *block, enum umt_side side,
                      uint32_t pages);
/* Any hint but a prefetch. Advice goes to the whole block. */
void umt_uvm_advise(struct umt_uvm *uvm, struct umt_block *block, enum umt_hint_kind advice,
                    enum umt_side side, uint32_t pages);
void umt_uvm_release(struct umt_uvm *uvm, struct umt_block *block);
