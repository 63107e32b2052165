/* move.cuh: one slice of a sweep. All its vertices choose, and then all move. */
#pragma once

#include "workloads/louvain/tally.cuh"

struct Partition {
    uint32_t *communities;   /* by vertex */
    uint32_t *totals;        /* by community: the strength of its members */
    uint32_t *strengths;     /* by row */
    const uint32_t *parents; /* by vertex; null unless subdividing */
};

/* What move_gain needs of a row. All choices are zero between slices. */
struct alignas(16) Choice {
    Wide bid;
    uint32_t own_weight, own_total;

    __device__ void merge(Wide other_bid, uint32_t other_weight)
    {
        bid = max(bid, other_bid);
        own_weight += other_weight;
    }
};

/* The whole block calls this. The first lane of each row gets the choice of all its lanes. */
__device__ inline void merge_lanes(Choice &choice, const Tile &tile)
{
    __shared__ Choice by_warp[THREADS / WARP];
    for (unsigned step = min(tile.lanes, WARP) / 2; step; step /= 2)
        choice.merge(__shfl_xor_sync(ALL_LANES, choice.bid, step),
                     __shfl_xor_sync(ALL_LANES, choice.own_weight, step));
    if (tile.lanes <= WARP)
        return;
    unsigned warp = threadIdx.x / WARP;
    if (threadIdx.x % WARP == 0)
        by_warp[warp] = choice;
    __syncthreads();
    for (unsigned other = 1; tile.lane == 0 && other < tile.lanes / WARP; other++)
        choice.merge(by_warp[warp + other].bid, by_warp[warp + other].own_weight);
}

/* A community lies in the parent of the vertex whose number it bears. */
__device__ inline void drop_other_parents(Tally &tally, const uint32_t *parents, uint32_t community)
{
    uint32_t own = __ldg(&parents[community]);
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        if (tally.sums[i] && __ldg(&parents[tally.labels[i]]) != own)
            tally.sums[i] = 0;
}

/* The last piece to add to a sum of a hub sees the whole of it, and its bid beats those for the
 * partial sums. So a hub's table is never searched for the best. */
__global__ void __launch_bounds__(THREADS)
    choose_communities(Rows rows, Slice slice, Partition partition, sweep sweep, Slot *tables,
                       Choice *choices)
{
    __shared__ TileMemory memory;
    Tile tile = find_tile(rows, slice);
    mover mover = {};
    if (tile.has_row)
        mover = {partition.communities[rows.vertices[tile.row]], partition.strengths[tile.row]};
    Tally tally = tally_tile(rows, tile, partition.communities, mover.community, memory);
    if (partition.parents)
        drop_other_parents(tally, partition.parents, mover.community);
    if (tile.is_hub)
        merge_piece(tally, hub_table(rows, slice, tile.row, tables));

    bool leads = tile.has_row && tile.lane == 0;
    Choice choice = {0, tally.own_weight, leads ? __ldg(&partition.totals[mover.community]) : 0};
    uint32_t totals[ARCS_PER_THREAD];
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        totals[i] = tally.sums[i] ? __ldg(&partition.totals[tally.labels[i]]) : 0;
#pragma unroll
    for (unsigned i = 0; i < ARCS_PER_THREAD; i++)
        if (tally.sums[i])
            choice.merge(make_bid(sweep, mover, tally.labels[i], tally.sums[i], totals[i]), 0);
    merge_lanes(choice, tile);

    Choice *stored = &choices[tile.row - slice.first_row[0]];
    if (leads && tile.is_hub) {
        atomicMax(&stored->bid, choice.bid);
        atomicAdd(&stored->own_weight, choice.own_weight);
        stored->own_total = choice.own_total;
    } else if (leads) {
        *stored = choice;
    }
}

__device__ inline Wide move_row(const Rows &rows, uint32_t row, const Partition &partition,
                                sweep sweep, Choice choice)
{
    if (!choice.bid)
        return 0;
    uint32_t strength = partition.strengths[row];
    Wide gain = move_gain(sweep, strength, choice.bid, choice.own_weight, choice.own_total);
    if (gain) {
        uint32_t *community = &partition.communities[rows.vertices[row]];
        atomicSub(&partition.totals[*community], strength);
        *community = bid_community(choice.bid);
        atomicAdd(&partition.totals[bid_community(choice.bid)], strength);
    }
    return gain;
}

/* Also empties the choices and the hubs' tables for the next slice. */
__global__ void __launch_bounds__(THREADS)
    move_vertices(Rows rows, Slice slice, Partition partition, sweep sweep, Slot *tables,
                  Choice *choices, Wide *gain_so_far)
{
    __shared__ Wide by_warp[THREADS / WARP];
    uint64_t index = thread_number();
    Wide gain = 0;
    if (index < slice.rows()) {
        gain = move_row(rows, slice.first_row[0] + index, partition, sweep, choices[index]);
        choices[index] = {};
    }
    for (Wide slot = index; slot < slice.table_slots; slot += (Wide)gridDim.x * THREADS)
        tables[slot] = {};

    for (unsigned step = WARP / 2; step; step /= 2)
        gain += __shfl_xor_sync(ALL_LANES, gain, step);
    if (threadIdx.x % WARP == 0)
        by_warp[threadIdx.x / WARP] = gain;
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x == 0 && warp < THREADS / WARP; warp++)
        gain += by_warp[warp];
    if (threadIdx.x == 0 && gain)
        atomicAdd(gain_so_far, gain);
}

/* Puts each vertex in a community of its own. `totals` holds the vertices' strengths already. */
__global__ void separate_vertices(Rows rows, uint32_t count, Partition partition)
{
    uint64_t index = thread_number();
    if (index < count) {
        partition.communities[index] = index;
        partition.strengths[index] = partition.totals[rows.vertices[index]];
    }
}

/* `totals` begins as zeros. */
__global__ void sum_strengths(Rows rows, uint32_t count, Partition partition)
{
    uint64_t row = thread_number();
    if (row < count)
        atomicAdd(&partition.totals[partition.communities[rows.vertices[row]]],
                  partition.strengths[row]);
}

__global__ void number_vertices(uint32_t *labels, uint32_t count)
{
    uint64_t vertex = thread_number();
    if (vertex < count)
        labels[vertex] = vertex;
}

/* All members of a community have the same parent. */
__global__ void hand_up_parents(Partition fine, uint32_t count, uint32_t *coarse_communities)
{
    uint64_t vertex = thread_number();
    if (vertex < count)
        coarse_communities[fine.communities[vertex]] = fine.parents[vertex];
}
