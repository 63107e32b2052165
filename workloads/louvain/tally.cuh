/* tally.cuh: sum each row's weights by the label of the target. Moving and contracting both do so.
 *
 * A block takes a tile: as many rows of one bucket as it has threads for, or one piece of a hub. It
 * sums them in hash tables in shared memory. The pieces of a hub then meet in a table in global
 * memory. Those tables are all empty between slices, so every slice uses the same memory. */
#pragma once

#include "workloads/louvain/layout.cuh"

/* Tables have two slots for each key that they may get. */
constexpr unsigned TILE_SLOTS = 2 * TILE_ARCS;

struct alignas(8) Slot {
    uint32_t key; /* the label + 1, or 0 if the slot is empty */
    uint32_t sum;
};

/* A hub's new row leaves its table in order of hash. With the same hash in a tile, each piece of
 * that row would crowd one part of the tile's table. */
constexpr uint32_t TILE_HASH = 0x9e3779b1u, HUB_HASH = 0x6a09e667u;

struct Table {
    Slot *slots;
    uint32_t size, hash_factor;
};

/* One slice of a graph, and the grid that works on it: first the hubs' pieces, then the buckets. */
struct Slice {
    uint32_t first_row[BUCKETS + 1];
    uint32_t first_block[HUBS + 1]; /* of each bucket; the last is the size of the grid */
    Wide first_hub_arc;
    uint32_t labels; /* all labels are below this */
    /* A hub's table has room for all its arcs or, where that is less in all, for all labels. */
    bool tables_by_labels;
    Wide table_slots;

    __host__ __device__ uint32_t hub_blocks() const
    {
        return first_block[0];
    }
    __host__ __device__ uint32_t rows() const
    {
        return first_row[BUCKETS] - first_row[0];
    }
};

/* A block's work, as one of its threads sees it. */
struct Tile {
    Wide begin; /* the block's arcs */
    uint32_t arcs;
    uint32_t row;           /* the thread's row, if it has one */
    uint32_t start, length; /* that row's arcs within the block's */
    unsigned lanes, lane;   /* the row's threads, and this one's place among them */
    bool has_row, is_hub;
};

struct Piece {
    uint32_t row, number; /* within the row, whose last piece may be empty */
    Wide row_begin;
    uint32_t row_length;
};

/* What a thread holds of its row: each other label is with one thread, and sum 0 marks none. */
struct Tally {
    uint32_t labels[ARCS_PER_THREAD], sums[ARCS_PER_THREAD];
    uint32_t own_weight; /* the thread's share of the arcs with the row's own label */
};

struct TileMemory {
    alignas(16) Slot slots[TILE_SLOTS];
    uint32_t labels[TILE_ARCS], weights[TILE_ARCS];
};

/* A hub gets a block for each whole tile of the arcs so far, and one more. So a search finds a
 * block's hub, with no list of pieces. */
__device__ inline Piece find_piece(const Rows &rows, const Slice &slice)
{
    auto first_block = [&](uint32_t row) {
        return (rows.offsets[row] - slice.first_hub_arc) / TILE_ARCS + row - slice.first_row[HUBS];
    };
    uint32_t row =
        last_at_most(slice.first_row[HUBS], slice.first_row[BUCKETS] - 1, blockIdx.x, first_block);
    Wide begin = rows.offsets[row];
    return {row, uint32_t(blockIdx.x - first_block(row)), begin,
            uint32_t(rows.offsets[row + 1] - begin)};
}

__device__ inline Table hub_table(const Rows &rows, const Slice &slice, uint32_t row, Slot *tables)
{
    Wide begin = rows.offsets[row], length = rows.offsets[row + 1] - begin;
    Wide keys_before = slice.tables_by_labels ? Wide(row - slice.first_row[HUBS]) * slice.labels
                                              : begin - slice.first_hub_arc;
    return {tables + 2 * keys_before, 2 * (uint32_t)min(length, (Wide)slice.labels), HUB_HASH};
}

__device__ inline Tile hub_tile(const Rows &rows, const Slice &slice)
{
    Piece piece = find_piece(rows, slice);
    uint32_t done = min(piece.number * TILE_ARCS, piece.row_length);
    uint32_t arcs = min(piece.row_length - done, TILE_ARCS);
    return {piece.row_begin + done, arcs, piece.row, 0, arcs, THREADS, threadIdx.x, true, true};
}

__device__ inline Tile bucket_tile(const Rows &rows, const Slice &slice)
{
    /* Constant indices keep the slice out of local memory. */
    uint32_t bucket = 0, first = 0, end = 0;
#pragma unroll
    for (unsigned b = 0; b < HUBS; b++) {
        if (blockIdx.x >= slice.first_block[b]) {
            bucket = b;
            first = slice.first_row[b] + (blockIdx.x - slice.first_block[b]) * (THREADS >> b);
            end = min(first + (THREADS >> b), slice.first_row[b + 1]);
        }
    }
    Tile tile = {};
    tile.begin = rows.offsets[first];
    tile.arcs = rows.offsets[end] - tile.begin;
    tile.lanes = 1 << bucket;
    tile.lane = threadIdx.x & (tile.lanes - 1);
    tile.row = first + (threadIdx.x >> bucket);
    tile.has_row = tile.row < end;
    if (tile.has_row) {
        tile.start = rows.offsets[tile.row] - tile.begin;
        tile.length = rows.offsets[tile.row + 1] - tile.begin - tile.start;
    }
    return tile;
}

__device__ inline Tile find_tile(const Rows &rows, const Slice &slice)
{
    return blockIdx.x < slice.hub_blocks() ? hub_tile(rows, slice) : bucket_tile(rows, slice);
}

/* Returns the label's slot, and whether this call took it. */
__device__ inline uint32_t find_slot(Table table, uint32_t label, bool *taken)
{
    for (uint32_t at = __umulhi(label * table.hash_factor, table.size);;) {
        uint32_t key = atomicCAS(&table.slots[at].key, 0, label + 1);
        *taken = key == 0;
        if (*taken || key == label + 1)
            return at;
        at = at + 1 == table.size ? 0 : at + 1;
    }
}

/* Returns the label's sum so far. */
__device__ inline uint32_t add_to_table(Table table, uint32_t label, uint32_t weight)
{
    bool taken;
    return atomicAdd(&table.slots[find_slot(table, label, &taken)].sum, weight) + weight;
}

/* Each warp reads one aligned 128-byte line at a time, and all loads are in flight together. The
 * arcs are read only once, so they are marked not to push the labels out of the cache. */
__device__ inline void load_tile(const Rows &rows, const Tile &tile, const uint32_t *labels,
                                 TileMemory &memory)
{
    constexpr unsigned STEPS = ARCS_PER_THREAD + 1;
    uint32_t first = threadIdx.x - uint32_t(tile.begin % WARP), targets[STEPS], weights[STEPS];
#pragma unroll
    for (uint32_t step = 0, at = first; step < STEPS; step++, at += THREADS) {
        targets[step] = at < tile.arcs ? __ldcs(&rows.targets[tile.begin + at]) : 0;
        weights[step] = at < tile.arcs && rows.weights ? __ldcs(&rows.weights[tile.begin + at]) : 1;
    }
#pragma unroll
    for (uint32_t step = 0, at = first; step < STEPS; step++, at += THREADS)
        if (at < tile.arcs && labels)
            targets[step] = __ldg(&labels[targets[step]]);
#pragma unroll
    for (unsigned step = 0; step < TILE_SLOTS / 2 / THREADS; step++)
        reinterpret_cast<uint4 *>(memory.slots)[step * THREADS + threadIdx.x] = {};
#pragma unroll
    for (uint32_t step = 0, at = first; step < STEPS; step++, at += THREADS) {
        if (at < tile.arcs) {
            memory.labels[at] = targets[step];
            memory.weights[at] = weights[step];
        }
    }
}

/* The whole block calls this. Without `labels`, a target is its own label. */
__device__ inline Tally tally_tile(const Rows &rows, const Tile &tile, const uint32_t *labels,
                                   uint32_t own_label, TileMemory &memory)
{
    load_tile(rows, tile, labels, memory);
    __syncthreads();

    constexpr unsigned SLOTS_PER_THREAD = TILE_SLOTS / THREADS;
    Table table = {memory.slots + (threadIdx.x - tile.lane) * SLOTS_PER_THREAD,
                   tile.lanes * SLOTS_PER_THREAD, TILE_HASH};
    Tally tally = {};
    uint32_t slots[ARCS_PER_THREAD];
    bool taken[ARCS_PER_THREAD] = {};
#pragma unroll
    for (uint32_t i = 0, at = tile.lane; i < ARCS_PER_THREAD; i++, at += tile.lanes) {
        if (at >= tile.length)
            continue;
        uint32_t weight = memory.weights[tile.start + at];
        tally.labels[i] = memory.labels[tile.start + at];
        if (tally.labels[i] == own_label) {
            tally.own_weight += weight;
        } else {
            slots[i] = find_slot(table, tally.labels[i], &taken[i]);
            atomicAdd(&table.slots[slots[i]].sum, weight);
        }
    }
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        tally.sums[i] = taken[i] ? table.slots[slots[i]].sum : 0;
    return tally;
}

/* Adds a piece to its hub's table. Its sums become those of the hub so far. */
__device__ inline void merge_piece(Tally &tally, Table table)
{
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        if (tally.sums[i])
            tally.sums[i] = add_to_table(table, tally.labels[i], tally.sums[i]);
}
