/* contract.cuh: from a graph to the graph of its communities.
 *
 * The one step is to regroup: each row is summed by label, and the sums go to the row of its own
 * label in a new graph. By community, that gives each community the sums of all its members, with
 * repeats. A second regrouping, with each vertex as its own label, merges those. Each runs twice,
 * to count and then to write, so that no graph gets more memory than it fills. */
#pragma once

#include "workloads/louvain/tally.cuh"

/* Where sums go. While `lengths` is set they are only counted. */
struct Sink {
    uint32_t *lengths; /* by label */
    Wide *cursors;     /* by label */
    uint32_t *targets, *weights;

    __device__ Wide reserve(uint32_t label, uint32_t count) const
    {
        if (count && lengths)
            atomicAdd(&lengths[label], count);
        return count && !lengths ? atomicAdd(&cursors[label], (Wide)count) : 0;
    }
};

__device__ inline uint32_t label_of_row(const Rows &rows, uint32_t row, const uint32_t *labels)
{
    return labels ? labels[rows.vertices[row]] : rows.vertices[row];
}

/* The whole block calls this, after tally_tile. A row's sums close ranks in shared memory, so that
 * they are written as one run. */
__device__ inline void pour_tile(const Tally &tally, const Tile &tile, uint32_t own_label,
                                 const Sink &sink, TileMemory &memory)
{
    __shared__ uint32_t counts[THREADS];
    __shared__ Wide places[THREADS];
    unsigned leader = threadIdx.x - tile.lane, mine = 0;
    counts[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        mine += tally.sums[i] != 0;
    uint32_t at = tile.start + (mine ? atomicAdd(&counts[leader], mine) : 0);
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++) {
        if (tally.sums[i]) {
            memory.labels[at] = tally.labels[i];
            memory.weights[at++] = tally.sums[i];
        }
    }
    __syncthreads();
    if (tile.lane == 0)
        places[leader] = sink.reserve(own_label, counts[leader]);
    if (sink.lengths)
        return;
    __syncthreads();
    for (uint32_t i = tile.lane; i < counts[leader]; i += tile.lanes) {
        sink.targets[places[leader] + i] = memory.labels[tile.start + i];
        sink.weights[places[leader] + i] = memory.weights[tile.start + i];
    }
}

/* Leaves the hubs' sums in their tables, for regroup_hubs. */
__global__ void __launch_bounds__(THREADS)
    regroup_rows(Rows rows, Slice slice, const uint32_t *labels, Slot *tables, Sink sink)
{
    __shared__ TileMemory memory;
    Tile tile = find_tile(rows, slice);
    uint32_t own_label = tile.has_row ? label_of_row(rows, tile.row, labels) : 0;
    Tally tally = tally_tile(rows, tile, labels, own_label, memory);
    if (tile.is_hub)
        merge_piece(tally, hub_table(rows, slice, tile.row, tables));
    else
        pour_tile(tally, tile, own_label, sink, memory);
}

/* Each piece empties its share of its hub's table. */
__global__ void __launch_bounds__(THREADS)
    regroup_hubs(Rows rows, Slice slice, const uint32_t *labels, Slot *tables, Sink sink)
{
    Piece piece = find_piece(rows, slice);
    Table table = hub_table(rows, slice, piece.row, tables);
    uint32_t own_label = label_of_row(rows, piece.row, labels);
    unsigned lane = threadIdx.x % WARP;
    Wide begin = (Wide)piece.number * TILE_SLOTS, end = min(begin + TILE_SLOTS, (Wide)table.size);
    for (Wide at = begin + threadIdx.x; at - lane < end; at += THREADS) {
        Slot slot = at < end ? table.slots[at] : Slot{};
        unsigned full = __ballot_sync(ALL_LANES, slot.key);
        Wide place = sink.reserve(own_label, lane == 0 ? __popc(full) : 0);
        place = __shfl_sync(ALL_LANES, place, 0) + __popc(full & ((1u << lane) - 1));
        if (slot.key)
            table.slots[at] = {};
        if (slot.key && !sink.lengths) {
            sink.targets[place] = slot.key - 1;
            sink.weights[place] = slot.sum;
        }
    }
}

/* Many vertices share a mark, and a read of it is cheaper than a write. */
__global__ void mark_communities(const uint32_t *communities, uint32_t count, uint32_t *marks)
{
    uint64_t vertex = thread_number();
    if (vertex < count && !marks[communities[vertex]])
        marks[communities[vertex]] = 1;
}

/* `numbers` are the summed marks: a community has members if the next number differs. */
__global__ void renumber_totals(const uint32_t *totals, uint32_t count, const uint32_t *numbers,
                                uint32_t *renumbered)
{
    uint64_t community = thread_number();
    if (community < count && numbers[community] != numbers[community + 1])
        renumbered[numbers[community]] = totals[community];
}

__global__ void relabel(uint32_t *labels, uint32_t count, const uint32_t *new_labels)
{
    uint64_t vertex = thread_number();
    if (vertex < count)
        labels[vertex] = new_labels[labels[vertex]];
}
