#include "tracker/page_table.h"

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

static bool restock(struct umt_page_table *table)
{
    CUdeviceptr slab;
    if (table->cu->cuMemAlloc(&slab, SLAB_BYTES) != CUDA_SUCCESS)
        return false;
    umt_vec_push(&table->slabs, slab);
    if (table->cu->cuMemsetD8Async(slab, 0, SLAB_BYTES, table->stream) != CUDA_SUCCESS)
        return false;
    for (CUdeviceptr leaf = umt_round_up(slab, UMT_LEAF_ALIGNMENT);
         leaf + sizeof(struct umt_leaf) <= slab + SLAB_BYTES; leaf += sizeof(struct umt_leaf))
        umt_vec_push(&table->stock, leaf / UMT_LEAF_ALIGNMENT);
    return true;
}

static bool upload(struct umt_page_table *table, size_t offset, const void *value, size_t bytes)
{
    return table->cu->cuMemcpyHtoDAsync(table->state + offset, value, bytes, table->stream) ==
           CUDA_SUCCESS;
}

/* Kernels may be running, so each store makes visible only what is already in place. */
static bool publish(struct umt_page_table *table, uint32_t owner)
{
    if (table->count == UMT_MAX_LEAVES || (!table->stock.count && !restock(table)))
        return false;
    struct umt_leaf_ref ref = {table->stock.items[--table->stock.count], owner};
    uint32_t count = table->count + 1;
    size_t in_list = offsetof(struct umt_probe_state, leaves) + table->count * sizeof ref;
    size_t in_directory =
        offsetof(struct umt_probe_state, directory) + (owner - 1) * sizeof ref.base;
    bool ok = upload(table, in_list, &ref, sizeof ref) &&
              upload(table, offsetof(struct umt_probe_state, leaf_count), &count, sizeof count) &&
              (!owner || upload(table, in_directory, &ref.base, sizeof ref.base));
    table->count = count;
    return table->cu->cuStreamSynchronize(table->stream) == CUDA_SUCCESS && ok;
}

static void add_spares(struct umt_page_table *table, uint32_t total)
{
    while (table->spares < total && publish(table, 0))
        table->spares++;
}

void umt_page_table_cover(struct umt_page_table *table, uint64_t address, uint64_t bytes)
{
    if (bytes >= VAST_BYTES) {
        add_spares(table, FEWEST_SPARES + SPARES_FOR_VAST);
        return;
    }
    for (uint64_t region = address / REGION_BYTES;
         region < UMT_REGIONS && region * REGION_BYTES < address + bytes; region++) {
        if (umt_map_find(&table->regions, region))
            continue;
        if (!publish(table, region + 1))
            return;
        *umt_map_at(&table->regions, region) = true;
    }
}

void umt_page_table_keep_spares(struct umt_page_table *table, uint32_t claimed)
{
    add_spares(table, 2 * claimed + FEWEST_SPARES);
}

uint64_t umt_page_table_bytes(const struct umt_page_table *table)
{
    return table->slabs.count * SLAB_BYTES;
}

void umt_page_table_free(struct umt_page_table *table)
{
    umt_vec_each (slab, &table->slabs)
        table->cu->cuMemFree(*slab);
    umt_vec_free(&table->slabs);
    umt_vec_free(&table->stock);
    umt_map_free(&table->regions);
}
