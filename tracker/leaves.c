#include "tracker/leaves.h"

#include "ptxrewrite/probe_state.h"
#include "support/numbers.h"

#define REGION_BYTES (UMT_LEAF_PAGES * UMT_PAGE_BYTES)

/* Four leaves, in whole blocks of the driver's: the smallest slab under 1% of what it covers. */
#define SLAB_BYTES (5 * UMT_BLOCK_BYTES)

/* An allocation this large is a reservation, of which little is likely to be touched. */
#define VAST_BYTES (512 * UMT_GIB)

enum { FEWEST_SPARES = 2, SPARES_FOR_VAST = 8 };

_Static_assert(sizeof(struct umt_leaf) % UMT_LEAF_ALIGNMENT == 0, "leaves lie side by side");
_Static_assert(SLAB_BYTES < SLAB_BYTES / sizeof(struct umt_leaf) * REGION_BYTES / 100, "under 1%");

static bool restock(struct umt_leaves *leaves)
{
    CUdeviceptr slab;
    if (leaves->cu->cuMemAlloc(&slab, SLAB_BYTES) != CUDA_SUCCESS)
        return false;
    umt_vec_push(&leaves->slabs, slab);
    if (leaves->cu->cuMemsetD8Async(slab, 0, SLAB_BYTES, leaves->stream) != CUDA_SUCCESS)
        return false;
    for (CUdeviceptr leaf = umt_round_up(slab, UMT_LEAF_ALIGNMENT);
         leaf + sizeof(struct umt_leaf) <= slab + SLAB_BYTES; leaf += sizeof(struct umt_leaf))
        umt_vec_push(&leaves->stock, leaf / UMT_LEAF_ALIGNMENT);
    return true;
}

static bool upload(struct umt_leaves *leaves, size_t offset, const void *value, size_t bytes)
{
    return leaves->cu->cuMemcpyHtoDAsync(leaves->state + offset, value, bytes, leaves->stream) ==
           CUDA_SUCCESS;
}

/* Kernels may be running, so each store makes visible only what is already in place. */
static bool publish(struct umt_leaves *leaves, uint32_t owner)
{
    if (leaves->count == UMT_MAX_LEAVES || (!leaves->stock.count && !restock(leaves)))
        return false;
    struct umt_leaf_ref ref = {leaves->stock.items[--leaves->stock.count], owner};
    uint32_t count = leaves->count + 1;
    size_t in_list = offsetof(struct umt_probe_state, leaves) + leaves->count * sizeof ref;
    size_t in_directory =
        offsetof(struct umt_probe_state, directory) + (owner - 1) * sizeof ref.base;
    bool ok = upload(leaves, in_list, &ref, sizeof ref) &&
              upload(leaves, offsetof(struct umt_probe_state, leaf_count), &count, sizeof count) &&
              (!owner || upload(leaves, in_directory, &ref.base, sizeof ref.base));
    leaves->count = count;
    return leaves->cu->cuStreamSynchronize(leaves->stream) == CUDA_SUCCESS && ok;
}

static void add_spares(struct umt_leaves *leaves, uint32_t total)
{
    while (leaves->spares < total && publish(leaves, 0))
        leaves->spares++;
}

void umt_leaves_cover(struct umt_leaves *leaves, uint64_t address, uint64_t bytes)
{
    if (bytes >= VAST_BYTES) {
        add_spares(leaves, FEWEST_SPARES + SPARES_FOR_VAST);
        return;
    }
    for (uint64_t region = address / REGION_BYTES;
         region < UMT_REGIONS && region * REGION_BYTES < address + bytes; region++) {
        if (umt_map_find(&leaves->regions, region))
            continue;
        if (!publish(leaves, region + 1))
            return;
        *umt_map_at(&leaves->regions, region) = true;
    }
}

void umt_leaves_keep_spares(struct umt_leaves *leaves, uint32_t claimed)
{
    add_spares(leaves, 2 * claimed + FEWEST_SPARES);
}

uint64_t umt_leaves_bytes(const struct umt_leaves *leaves)
{
    return leaves->slabs.count * SLAB_BYTES;
}

void umt_leaves_free(struct umt_leaves *leaves)
{
    umt_vec_each (slab, &leaves->slabs)
        leaves->cu->cuMemFree(*slab);
    umt_vec_free(&leaves->slabs);
    umt_vec_free(&leaves->stock);
    umt_map_free(&leaves->regions);
}
