/* components.cuh: the connected parts of each community, by union-find without locks (Jaiganesh and
 * Burtscher's ECL-CC).
 *
 * A link only ever leads to a lower vertex of the same part. So a stale link is still a true one,
 * and whatever the timing, each part's root ends up as its lowest vertex. */
#pragma once

#include "workloads/louvain/tally.cuh"

/* Shortens the path as it goes. A root changes only by join_parts' compare-and-swap. */
__device__ inline uint32_t find_root(uint32_t *links, uint32_t vertex)
{
    for (uint32_t above = links[vertex]; above != vertex;) {
        uint32_t next = links[above];
        if (next != above)
            links[vertex] = next;
        vertex = above;
        above = next;
    }
    return vertex;
}

/* Returns the lower root. Each failed swap moves one of the two lower, so it ends. */
__device__ inline uint32_t join_parts(uint32_t *links, uint32_t a, uint32_t b)
{
    for (a = find_root(links, a), b = find_root(links, b); a != b;) {
        uint32_t higher = max(a, b), seen = atomicCAS(&links[higher], higher, min(a, b));
        a = min(a, b);
        b = seen == higher ? a : find_root(links, seen);
    }
    return a;
}

__global__ void __launch_bounds__(THREADS)
    link_neighbours(Rows rows, Slice slice, const uint32_t *communities, uint32_t *links)
{
    __shared__ TileMemory memory;
    Tile tile = find_tile(rows, slice);
    load_tile({rows.offsets, rows.vertices, rows.targets, nullptr}, tile, nullptr, memory);
    __syncthreads();
    if (!tile.has_row)
        return;
    uint32_t vertex = rows.vertices[tile.row], own = communities[vertex], root = vertex;
    for (uint32_t at = tile.lane; at < tile.length; at += tile.lanes) {
        uint32_t target = memory.labels[tile.start + at];
        if (target < vertex && __ldg(&communities[target]) == own)
            root = join_parts(links, root, target);
    }
}

__global__ void label_by_roots(uint32_t *links, uint32_t count, uint32_t *communities)
{
    uint64_t vertex = thread_number();
    if (vertex < count)
        communities[vertex] = find_root(links, vertex);
}
