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

/* By default, the passes after the first go over this many arcs in all. */
#define ARCS_OF_LATER_PASSES 8000000
#define MOST_DEFAULT_PASSES 6
/* Later passes easily merge communities, but hardly ever split one. So the first pass leaves them
 * too small, by using this many times the resolution. */
#define FIRST_RESOLUTION 2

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

static uint32_t count_communities(struct run *run)
{
    umtune_phase_begin("contract");
    uint32_t count = run->engine->renumber(run->engine);
    umtune_phase_end();
    return count;
}

/* Stacks a level of `count` vertices on `fine`. */
static void contract(struct run *run, struct louvain_level *fine, uint32_t count)
{
    double started = umt_monotonic_seconds();
    umtune_phase_begin("contract");
    fine->refined = fine->arcs <= run->arcs_to_keep;
    run->arcs_to_keep -= fine->refined ? fine->arcs : 0;
    uint64_t arcs = run->engine->contract(run->engine, fine->refined);
    umtune_phase_end();
    fine[1] =
        (struct louvain_level){count, arcs, .build_seconds = umt_monotonic_seconds() - started};
}

/* Louvain's method contracts whole communities. Leiden's contracts small parts of them, which can
 * then move as one; it ends when no such parts form. */
static void take_pass(struct run *run, bool leiden)
{
    struct louvain_level *first = run->result.levels, *level = first;
    run->arcs_to_keep = first->arcs + first->arcs / 2 + FEW_ARCS;
    for (bool shrinks = true; shrinks && level < &first[MOST_LEVELS - 1]; level++) {
        move_vertices(run, level, leiden ? REFINE_TOLERANCE : CLIMB_TOLERANCE);
        uint32_t count = count_communities(run);
        if (count == level->vertices)
            break;
        if (leiden) {
            run->engine->subdivide(run->engine);
            move_vertices(run, level, INFINITY);
            count = count_communities(run);
            shrinks = count < level->vertices;
        }
        contract(run, level, count);
    }
    run->result.level_count = level - first + 1;
    while (level > first) {
        run->engine->expand(run->engine);
        if ((--level)->refined)
            move_vertices(run, level, REFINE_TOLERANCE);
    }
}

static void cluster(struct run *run, const struct graph *graph, struct louvain_options options)
{
    double started = umt_monotonic_seconds();
    run->engine->begin(run->engine);
    run->result.levels[0] = (struct louvain_level){
        graph->vertices, graph_arcs(graph), .build_seconds = umt_monotonic_seconds() - started};

    for (unsigned pass = 0; pass < options.passes; pass++) {
        bool prepares = pass == 0 && options.passes > 1;
        run->sweep.resolution = options.resolution * (prepares ? FIRST_RESOLUTION : 1);
        take_pass(run, pass > 0);
    }
    umtune_phase_begin("split");
    run->engine->split_disconnected(run->engine, options.hierarchy);
    umtune_phase_end();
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

/* The passes' own levels are not nested, as vertices move on the way down. So this climbs once
 * more, within the final communities. */
static void find_hierarchy(struct run *run)
{
    struct louvain_result *result = &run->result;
    struct louvain_level levels[MOST_LEVELS] = {result->levels[0]}, *level = levels;
    uint32_t vertices = level->vertices, *labels = graph_array(vertices, sizeof *labels);
    run->arcs_to_keep = 0;
    for (bool is_new = true; is_new && level < &levels[MOST_LEVELS - 1]; level++) {
        count_communities(run);
        run->engine->subdivide(run->engine);
        move_vertices(run, level, CLIMB_TOLERANCE);
        /* Parts are named by their first members, so renumber orders them by those. */
        run->engine->split_disconnected(run->engine, true);
        uint32_t count = count_communities(run);
        is_new = count < level->vertices && count > result->count;
        if (is_new) {
            const uint32_t *below = level > levels ? result->hierarchy[level - levels - 1] : NULL;
            uint32_t *members = graph_array(vertices, sizeof *members);
            run->engine->copy_out(run->engine, labels);
            for (uint32_t vertex = 0; vertex < vertices; vertex++)
                members[vertex] = labels[below ? below[vertex] : vertex];
            result->hierarchy[result->hierarchy_count++] = members;
        }
        contract(run, level, count);
    }
    for (; level > levels; level--)
        run->engine->expand(run->engine);
    free(labels);
}

static struct louvain_result run_passes(const struct graph *graph, const struct rows *rows,
                                        uint32_t total, struct louvain_options options,
                                        engine_maker *make_engine)
{
    struct run run = {.sweep.total = total};
    run.sweep.gain_scale = (float)(4 * GAIN_ONE / pow(fmax(run.sweep.total, 1), 2));
    run.engine = make_engine(rows);

    double started = umt_monotonic_seconds();
    cluster(&run, graph, options);
    run.result.cluster_seconds = umt_monotonic_seconds() - started;
    run.result.device_peak_bytes = run.engine->peak_bytes;

    run.result.communities = graph_array(graph->vertices, sizeof *run.result.communities);
    run.engine->copy_out(run.engine, run.result.communities);
    run.result.count = number_by_first_member(run.result.communities, graph->vertices);
    if (options.hierarchy && graph_arcs(graph))
        find_hierarchy(&run);
    run.engine->destroy(run.engine);
    run.result.modularity =
        graph_modularity(graph, run.result.communities, run.result.count, options.resolution);
    return run.result;
}

/* Now and then a lone pass finds a better maximum than several do, so it gets its chance too. */
struct louvain_result louvain(const struct graph *graph, struct louvain_options options,
                              engine_maker *make_engine)
{
    uint64_t cheap =
        UMT_MIN(1 + ARCS_OF_LATER_PASSES / (graph_arcs(graph) + 1), MOST_DEFAULT_PASSES);
    unsigned passes = options.passes ? options.passes : cheap;
    uint32_t total;
    struct rows rows = integer_rows(graph, &total);
    options.passes = 1;
    struct louvain_result best = run_passes(graph, &rows, total, options, make_engine);
    if (passes > 1) {
        options.passes = passes;
        struct louvain_result lone = best;
        struct louvain_result several = run_passes(graph, &rows, total, options, make_engine);
        bool better = several.modularity > lone.modularity;
        best = better ? several : lone;
        best.cluster_seconds = lone.cluster_seconds + several.cluster_seconds;
        best.device_peak_bytes = UMT_MAX(lone.device_peak_bytes, several.device_peak_bytes);
        louvain_result_free(better ? &lone : &several);
    }
    best.passes = passes;
    free(rows.weights);
    free(rows.strengths);
    return best;
}

void louvain_result_free(struct louvain_result *result)
{
    free(result->communities);
    for (unsigned i = 0; i < result->hierarchy_count; i++)
        free(result->hierarchy[i]);
}
