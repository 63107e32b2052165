/* From edges to rows: count, scatter, then sort each row and merge its repeats. */
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "support/vec.h"
#include "workloads/louvain/graph.h"

#define SHORT_ROW 48

struct arc {
    uint32_t target;
    double weight;
};

/* Takes the next place in the rows of both ends of each edge; a loop takes one, twice over. An
 * atomic waits for its line, so the lines of the whole batch are asked for first. */
static void take_places(uint64_t *next, const struct edge *edges, size_t count,
                        uint64_t places[][2])
{
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&next[edges[i].from], 1);
        __builtin_prefetch(&next[edges[i].to], 1);
    }
    for (size_t i = 0; i < count; i++) {
        places[i][0] = __atomic_fetch_add(&next[edges[i].from], 1, __ATOMIC_RELAXED);
        places[i][1] = edges[i].from == edges[i].to
                           ? places[i][0]
                           : __atomic_fetch_add(&next[edges[i].to], 1, __ATOMIC_RELAXED);
    }
}

/* Advances offsets[v + 1] for each arc of v, and stores the arcs if there is room for them yet. */
static void scatter(const struct edge_source *source, struct graph *rows)
{
#pragma omp parallel for schedule(dynamic, 64)
    for (uint64_t batch = 0; batch < source->batches; batch++) {
        struct edge edges[EDGE_BATCH];
        uint64_t places[EDGE_BATCH][2];
        size_t count = source->fill(source->context, batch, edges);
        take_places(rows->offsets + 1, edges, count, places);
        for (size_t i = 0; rows->targets && i < count; i++) {
            rows->targets[places[i][0]] = edges[i].to;
            rows->targets[places[i][1]] = edges[i].from;
            if (rows->weights)
                rows->weights[places[i][0]] = rows->weights[places[i][1]] = edges[i].weight;
        }
    }
}

/* Gives each arc its place by counting, which has no branch to mispredict, and vectorises. */
static void sort_short(uint32_t *targets, size_t count)
{
    int32_t keys[SHORT_ROW];
    memcpy(keys, targets, count * sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        int32_t rank = 0;
#pragma omp simd reduction(+ : rank)
        for (int32_t j = 0; j < (int32_t)count; j++)
            rank += keys[j] < keys[i] + (j < (int32_t)i);
        targets[rank] = keys[i];
    }
}

static void sort_by_radix(uint32_t *targets, size_t count, uint32_t *spare)
{
    for (unsigned shift = 0; shift < 32; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(targets[i] >> shift & 255) + 1]++;
        for (unsigned digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[targets[i] >> shift & 255]++] = targets[i];
        uint32_t *sorted = spare;
        spare = targets;
        targets = sorted;
    }
}

/* Repeats are ordered by weight, so that their sum rounds alike at both ends of the edge. */
static int compare_arcs(const void *left, const void *right)
{
    const struct arc *a = left, *b = right;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

static void sort_weighted(uint32_t *targets, double *weights, size_t count, struct arc *spare)
{
    for (size_t i = 0; i < count; i++)
        spare[i] = (struct arc){targets[i], weights[i]};
    qsort(spare, count, sizeof *spare, compare_arcs);
    for (size_t i = 0; i < count; i++) {
        targets[i] = spare[i].target;
        weights[i] = spare[i].weight;
    }
}

/* Sorts a row, merges its repeats, moves its loop out, and returns its new length. */
static uint64_t tidy_row(struct graph *rows, uint32_t vertex, struct arc *spare)
{
    uint64_t start = rows->offsets[vertex], count = rows->offsets[vertex + 1] - start, kept = 0;
    uint32_t *targets = rows->targets + start;
    double *weights = rows->weights ? rows->weights + start : NULL;
    if (weights)
        sort_weighted(targets, weights, count, spare);
    else if (count <= SHORT_ROW)
        sort_short(targets, count);
    else
        sort_by_radix(targets, count, (uint32_t *)spare);

    for (uint64_t i = 0; i < count; i++) {
        if (targets[i] == vertex) {
            rows->loops[vertex] = weights ? rows->loops[vertex] + weights[i] : 1;
        } else if (!kept || targets[kept - 1] != targets[i]) {
            if (weights)
                weights[kept] = weights[i];
            targets[kept++] = targets[i];
        } else if (weights) {
            weights[kept - 1] += weights[i];
        }
    }
    return kept;
}

/* Returns the offsets that the tidied rows have without the gaps between them. */
static uint64_t *tidy_rows(struct graph *rows)
{
    uint64_t *offsets = graph_array(rows->vertices + 1, sizeof *offsets);
#pragma omp parallel
    {
        UMT_VEC(struct arc) spare = {0};
#pragma omp for schedule(dynamic, 1024)
        for (uint32_t vertex = 0; vertex < rows->vertices; vertex++) {
            umt_vec_reserve(&spare, rows->offsets[vertex + 1] - rows->offsets[vertex]);
            offsets[vertex + 1] = tidy_row(rows, vertex, spare.items);
        }
        umt_vec_free(&spare);
    }
    for (uint32_t vertex = 0; vertex < rows->vertices; vertex++)
        offsets[vertex + 1] += offsets[vertex];
    return offsets;
}

static void close_gaps(struct graph *rows, uint64_t *offsets)
{
    for (uint32_t vertex = 0; vertex < rows->vertices; vertex++) {
        uint64_t from = rows->offsets[vertex], to = offsets[vertex];
        uint64_t count = from == to ? 0 : offsets[vertex + 1] - to;
        memmove(rows->targets + to, rows->targets + from, count * sizeof *rows->targets);
        if (rows->weights)
            memmove(rows->weights + to, rows->weights + from, count * sizeof *rows->weights);
    }
    free(rows->offsets);
    rows->offsets = offsets;
}

struct graph graph_build(const struct edge_source *source)
{
    struct graph rows = {.vertices = source->vertices};
    rows.offsets = graph_array(rows.vertices + 1, sizeof *rows.offsets);
    scatter(source, &rows);

    /* offsets[v + 1] goes from v's length to v's start, which the second scatter makes its end. */
    uint64_t arcs = 0;
    for (uint32_t vertex = 0; vertex < rows.vertices; vertex++) {
        uint64_t length = rows.offsets[vertex + 1];
        rows.offsets[vertex + 1] = arcs;
        arcs += length;
    }
    rows.targets = graph_array(arcs, sizeof *rows.targets);
    rows.weights = source->weighted ? graph_array(arcs, sizeof *rows.weights) : NULL;
    rows.loops = graph_array(rows.vertices, sizeof *rows.loops);
    scatter(source, &rows);

    close_gaps(&rows, tidy_rows(&rows));
    if (!graph_count_loops(&rows))
        graph_drop_loops(&rows);
    return rows;
}
