/* layout.cuh: how a graph lies in GPU memory, and the kernels that put it so.
 *
 * Rows are stored in the order of their use: by slice, and within a slice by degree bucket. So a
 * thread block's rows are one run of arcs, and a sweep reads the arcs once, front to back, in whole
 * lines. That lets them stream from host memory. The order within a bucket is arbitrary. */
#pragma once

#include "workloads/louvain/rules.h"

constexpr unsigned WARP = 32, ALL_LANES = 0xffffffff;
constexpr unsigned THREADS = 256, ARCS_PER_THREAD = 4;
constexpr unsigned TILE_ARCS = THREADS * ARCS_PER_THREAD;

/* A row of bucket b gets 2^b threads. A hub is a row too long for one block. */
constexpr unsigned HUBS = 9, BUCKETS = HUBS + 1;
static_assert(1 << (HUBS - 1) == THREADS);

constexpr unsigned MOST_BINS = SLICES * BUCKETS;
constexpr unsigned SORT_THREADS = 1024, COPY_ARCS = 16 * THREADS;

/* The type that CUDA's 64-bit atomics take. */
using Wide = unsigned long long;

struct Rows {
    const Wide *offsets;      /* by row */
    const uint32_t *vertices; /* by row */
    uint32_t *targets;        /* by arc: vertices, not rows */
    uint32_t *weights;        /* by arc, or null if all are 1 */
};

/* A bin is one bucket of one slice. */
struct Bin {
    uint32_t rows, arcs;
};

__device__ inline uint64_t thread_number()
{
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline unsigned bin_of(uint32_t vertex, uint32_t length, uint32_t slices)
{
    unsigned bucket = length <= ARCS_PER_THREAD ? 0 : 32 - __clz((length - 1) / ARCS_PER_THREAD);
    return slice_of(vertex, slices) * BUCKETS + min(bucket, HUBS);
}

/* The last index from `low` to `high` whose key is at most `wanted`. Keys never fall. */
template <typename Key>
__device__ uint32_t last_at_most(uint32_t low, uint32_t high, Wide wanted, Key key)
{
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (key(middle) <= wanted)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

__global__ void measure_rows(const Wide *offsets, uint32_t count, uint32_t *lengths)
{
    uint64_t vertex = thread_number();
    if (vertex < count)
        lengths[vertex] = offsets[vertex + 1] - offsets[vertex];
}

__global__ void count_bins(const uint32_t *lengths, uint32_t count, uint32_t slices, Bin *bins)
{
    __shared__ Bin local[MOST_BINS];
    if (threadIdx.x < MOST_BINS)
        local[threadIdx.x] = {};
    __syncthreads();
    uint64_t vertex = thread_number();
    if (vertex < count) {
        Bin *bin = &local[bin_of(vertex, lengths[vertex], slices)];
        atomicAdd(&bin->rows, 1);
        atomicAdd(&bin->arcs, lengths[vertex]);
    }
    __syncthreads();
    if (threadIdx.x < MOST_BINS && local[threadIdx.x].rows) {
        atomicAdd(&bins[threadIdx.x].rows, local[threadIdx.x].rows);
        atomicAdd(&bins[threadIdx.x].arcs, local[threadIdx.x].arcs);
    }
}

/* `next` holds the first free row of each bin. Leaves each row's length in `offsets`, to be
 * summed. */
__global__ void assign_rows(const uint32_t *lengths, uint32_t count, uint32_t slices, Bin *next,
                            uint32_t *vertices, Wide *offsets)
{
    __shared__ uint32_t local[MOST_BINS];
    if (threadIdx.x < MOST_BINS)
        local[threadIdx.x] = 0;
    __syncthreads();
    uint64_t vertex = thread_number();
    uint32_t length = vertex < count ? lengths[vertex] : 0;
    unsigned bin = bin_of(vertex, length, slices);
    uint32_t rank = vertex < count ? atomicAdd(&local[bin], 1) : 0;
    __syncthreads();
    if (threadIdx.x < MOST_BINS && local[threadIdx.x])
        local[threadIdx.x] = atomicAdd(&next[threadIdx.x].rows, local[threadIdx.x]);
    __syncthreads();
    if (vertex < count) {
        vertices[local[bin] + rank] = vertex;
        offsets[local[bin] + rank] = length;
    }
    if (vertex == 0)
        offsets[count] = 0;
}

/* A vertex's cursor is where its next arc goes. */
__global__ void point_cursors(Rows rows, uint32_t count, Wide *cursors)
{
    uint64_t row = thread_number();
    if (row < count)
        cursors[rows.vertices[row]] = rows.offsets[row];
}

/* Moves the arcs of `input`, whose row v is vertex v, to their places. */
__global__ void arrange_arcs(Rows input, uint32_t count, Wide arcs, const Wide *cursors, Rows rows)
{
    __shared__ uint32_t ends[2];
    auto start_of = [&](uint32_t vertex) { return input.offsets[vertex]; };
    Wide begin = (Wide)blockIdx.x * COPY_ARCS, end = min(begin + COPY_ARCS, arcs);
    if (threadIdx.x < 2)
        ends[threadIdx.x] = last_at_most(0, count - 1, threadIdx.x ? end - 1 : begin, start_of);
    __syncthreads();
    for (Wide arc = begin + threadIdx.x; arc < end; arc += THREADS) {
        uint32_t target = __ldcs(&input.targets[arc]);
        uint32_t vertex = last_at_most(ends[0], ends[1], arc, start_of);
        Wide place = cursors[vertex] + (arc - start_of(vertex));
        rows.targets[place] = target;
        if (input.weights)
            rows.weights[place] = __ldcs(&input.weights[arc]);
    }
}
