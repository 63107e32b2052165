#include "workloads/louvain/louvain.h"

#include <math.h>
#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "umtune.h"

/* Sweeps end when one gains less modularity than this. On the way up, the next level makes up for
 * the rest at less cost. */
#define CLIMB_TOLERANCE 1e-2
#define REFINE_TOLERANCE 1e-3
#define MOST_SWEEPS 20

#define FEW_ARCS 1000000

struct run {
    struct engine *engine;
    struct sweep sweep;
    uint64_t arcs_to_keep; /* what is left of the memory for levels that wait to be refined */
    struct louvain_result result;
};

/* The factor that makes the weights integers whose sum fits 32 bits. Rounding adds at most 1 to
 * each, and a power of two keeps whole weights exact. */
static double weight_scale(const struct graph *graph)
{
    double sum = 0, room = UINT32_MAX - (double)graph_arcs(graph);
    bool whole = true;
    for (uint64_t arc = 0; graph->weights && arc < graph_arcs(graph); arc++) {
        sum += graph->weights[arc];
        whole &= graph->weights[arc] == floor(graph->weights[arc]);
    }
    sum += graph->weights ? 0 : (double)graph_arcs(graph);
    for (uint32_t vertex = 0; graph->loops && vertex < graph->vertices; vertex++) {
        sum += 2 * graph->loops[vertex];
        whole &= graph->loops[vertex] == floor(graph->loops[vertex]);
    }
    return whole && sum <= UINT32_MAX ? 1 : room / sum * 0.999;
}

/* Shares the graph's offsets and targets. */
static struct rows integer_rows(const struct graph *graph, uint32_t *total)
{
    struct rows rows = {graph->vertices, graph->offsets, graph->targets, NULL, NULL};
    double scale = weight_scale(graph);
    if (graph->weights || scale != 1)
        rows.weights = graph_array(graph_arcs(graph), sizeof *rows.weights);
    rows.strengths = graph_array(rows.vertices, sizeof *rows.strengths);
    uint32_t sum = 0;
#pragma omp parallel for schedule(dynamic, 4096) reduction(+ : sum)
    for (uint32_t vertex = 0; vertex < rows.vertices; vertex++) {
        uint64_t start = rows.offsets[vertex], end = rows.offsets[vertex + 1];
        uint32_t strength = (uint32_t)(2 * graph_loop(graph, vertex) * scale);
        for (uint64_t arc = start; rows.weights && arc < end; arc++) {
            rows.weights[arc] = (uint32_t)fmax(round(graph_weight(graph, arc) * scale), 1);
            strength += rows.weights[arc];
        }
        rows.strengths[vertex] = rows.weights ? strength : strength + (end - start);
        sum += rows.strengths[vertex];
    }
    *total = sum;
    return rows;
}

/* Sweeps the top level until that no longer pays. A move that one sweep forbids the next allows,
 * so it takes two to show that there is none. */
static void move_vertices(struct run *run, struct louvain_level *level, double tolerance)
{
    double started = umt_monotonic_seconds();
    umtune_phase_begin("move");
    for (unsigned done = 1; level->arcs && done <= MOST_SWEEPS; done++) {
        double gain = (double)run->engine->sweep(run->engine, run->sweep) / GAIN_ONE;
        run->sweep.number++;
        level->sweeps++;
        if (gain < tolerance && (gain > 0 || done > 1))
            break;
    }
    umtune_phase_end();
    level->sweep_seconds += umt_monotonic_seconds() - started;
}

/* Stacks a level on `fine`, unless none of its vertices have joined. */
static bool contract(struct run *run, struct louvain_level *fine)
{
    double started = umt_monotonic_seconds();
    umtune_phase_begin("contract");
    uint32_t count = run->engine->renumber(run->engine);
    bool shrinks = count < fine->vertices;
    if (shrinks) {
        fine->refined = fine->arcs <= run->arcs_to_keep;
        run->arcs_to_keep -= fine->refined ? fine->arcs : 0;
        uint64_t arcs = run->engine->contract(run->engine, fine->refined);
        fine[1] =
            (struct louvain_level){count, arcs, .build_seconds = umt_monotonic_seconds() - started};
    }
    umtune_phase_end();
    return shrinks;
}

static void cluster(struct run *run, const struct graph *graph)
{
    struct louvain_level *first = run->result.levels, *level = first;
    double started = umt_monotonic_seconds();
    run->engine->begin(run->engine);
    *first = (struct louvain_level){graph->vertices, graph_arcs(graph),
                                    .build_seconds = umt_monotonic_seconds() - started};
    run->arcs_to_keep = first->arcs + first->arcs / 2 + FEW_ARCS;

    for (;; level++) {
        move_vertices(run, level, CLIMB_TOLERANCE);
        if (level == &first[MOST_LEVELS - 1] || !contract(run, level))
            break;
    }
    run->result.level_count = level - first + 1;
    while (level > first) {
        run->engine->expand(run->engine);
        if ((--level)->refined)
            move_vertices(run, level, REFINE_TOLERANCE);
    }
}

static uint32_t number_by_first_member(uint32_t *communities, uint32_t vertices)
{
    uint32_t *numbers = umt_calloc(vertices, sizeof *numbers), count = 0;
    for (uint32_t vertex = 0; vertex < vertices; vertex++) {
        uint32_t *number = &numbers[communities[vertex]];
        if (!*number)
            *number = ++count;
        communities[vertex] = *number - 1;
    }
    free(numbers);
    return count;
}

struct louvain_result louvain(const struct graph *graph, engine_maker *make_engine)
{
    struct run run = {0};
    struct rows rows = integer_rows(graph, &run.sweep.total);
    run.sweep.gain_scale = (float)(4 * GAIN_ONE / pow(fmax(run.sweep.total, 1), 2));
    run.engine = make_engine(&rows);

    double started = umt_monotonic_seconds();
    cluster(&run, graph);
    run.result.cluster_seconds = umt_monotonic_seconds() - started;
    run.result.device_peak_bytes = run.engine->peak_bytes;

    run.result.communities = graph_array(graph->vertices, sizeof *run.result.communities);
    run.engine->finish(run.engine, run.result.communities);
    run.result.count = number_by_first_member(run.result.communities, graph->vertices);
    free(rows.weights);
    free(rows.strengths);
    return run.result;
}
