#include "workloads/pcstable/skeleton.h"

#include <stdio.h>
#include <umtune.h>

#include "support/numbers.h"
#include "workloads/common/messages.h"
#include "workloads/pcstable/graph.h"

/* Below this many words, waking threads costs more than counting. */
#define PARALLEL_COUNT_WORDS (1 << 20)
#define HOST_PAGE_BYTES 4096

struct search {
    struct pc_skeleton *skeleton;
    struct pc_engine *engine;
    size_t observations;
    double alpha;
    struct pc_graph graph; /* zeroed until a level needs it */
};

/* The z whose two tails hold alpha, by bisection. */
static double find_critical_z(double alpha)
{
    double low = 0, high = 40;
    for (int step = 0; step < 100; step++) {
        double middle = (low + high) / 2;
        *(erfc(middle * M_SQRT1_2) > alpha ? &low : &high) = middle;
    }
    return low;
}

struct pc_test pc_test_at(double alpha, size_t observations, uint32_t level)
{
    double root_freedom = sqrt((double)(observations - level - 3));
    return (struct pc_test){tanh(find_critical_z(alpha) / root_freedom), root_freedom};
}

static struct pc_test test_at(const struct search *search, uint32_t level)
{
    return pc_test_at(search->alpha, search->observations, level);
}

static uint64_t count_edges(const struct pc_band *pairs)
{
    size_t words = pc_band_words(pairs);
    uint64_t edges = 0;
#pragma omp parallel for reduction(+ : edges) if (words > PARALLEL_COUNT_WORDS)
    for (size_t word = 0; word < words; word++)
        if (pairs->adjacency[word])
            edges += __builtin_popcount(pairs->adjacency[word]);
    return edges;
}

/* The arcs of the centres that have `size` neighbours to spare. */
static struct pc_level list_arcs(const struct pc_graph *graph, uint32_t size)
{
    struct pc_level level = {.size = size};
    level.arcs = umt_calloc(graph->first_arc[graph->variables], sizeof *level.arcs);
    for (uint32_t centre = 0; centre < graph->variables; centre++) {
        uint32_t degree = pc_graph_degree(graph, centre);
        const uint32_t *neighbours = graph->neighbours + graph->first_arc[centre];
        for (uint32_t position = 0; degree > size && position < degree; position++)
            level.arcs[level.arc_count++] =
                (struct pc_arc){centre, neighbours[position], position, degree, 0};
    }
    return level;
}

static void keep_set(struct pc_skeleton *skeleton, size_t pair, const struct pc_level *level,
                     size_t arc)
{
    if (skeleton->larger_sets.count >= INT32_MAX)
        umt_die("the separation sets have over 2^31 members; lower --alpha or --max-level");
    skeleton->pairs.separators[pair] = -2 - (int32_t)skeleton->larger_sets.count;
    skeleton->pairs.p_values[pair] = level->p_values[arc];
    umt_vec_push(&skeleton->larger_sets, level->size);
    for (uint32_t a = 0; a < level->size; a++)
        umt_vec_push(&skeleton->larger_sets, level->sets[arc * level->size + a]);
}

/* Arcs are in order of centre, so where both ends found a set, the lower one's is kept. */
static void remove_separated(struct pc_skeleton *skeleton, const struct pc_level *level)
{
    if (skeleton->pairs.separators)
        umt_vec_reserve(&skeleton->larger_sets,
                        skeleton->larger_sets.count + level->arc_count * (level->size + 1));
    for (size_t arc = 0; arc < level->arc_count; arc++) {
        if (level->p_values[arc] == PC_NOT_SEPARATED)
            continue;
        uint32_t i = UMT_MIN(level->arcs[arc].centre, level->arcs[arc].neighbour);
        uint32_t j = UMT_MAX(level->arcs[arc].centre, level->arcs[arc].neighbour);
        if (!pc_band_has_edge(&skeleton->pairs, i, j))
            continue;
        pc_band_remove_edge(&skeleton->pairs, i, j);
        if (skeleton->pairs.separators)
            keep_set(skeleton, pc_band_pair(&skeleton->pairs, i, j), level, arc);
    }
}

static void search_given_sets(struct search *search, uint32_t size)
{
    if (size > PC_DEEPEST_LEVEL)
        umt_die("the search would pass level %d; give --max-level", PC_DEEPEST_LEVEL);
    struct pc_level level = list_arcs(&search->graph, size);
    level.test = test_at(search, size);
    level.sets = umt_calloc(level.arc_count, size * sizeof *level.sets);
    level.p_values = umt_calloc(level.arc_count, sizeof *level.p_values);
    search->engine->test_given_sets(search->engine, &level);
    remove_separated(search->skeleton, &level);
    free(level.arcs);
    free(level.sets);
    free(level.p_values);
}

/* Whether an edge has `level` others at one end. Builds the graph if it has to. */
static bool has_tests(struct search *search, uint32_t level)
{
    const struct pc_skeleton *skeleton = search->skeleton;
    /* With more edges than this two must meet, and listing them all would take long. */
    if (level == 0 || (level == 1 && skeleton->edges_by_level[0] > skeleton->pairs.variables / 2))
        return true;
    if (!search->graph.first_arc)
        search->graph = pc_graph_build(&skeleton->pairs);
    for (uint32_t variable = 0; variable < search->graph.variables; variable++)
        if (pc_graph_degree(&search->graph, variable) > level)
            return true;
    return false;
}

/* Returns the edges that are left. */
static uint64_t search_level(struct search *search, uint32_t level)
{
    const struct pc_band *pairs = &search->skeleton->pairs;
    if (level == 0) {
        search->engine->test_unconditioned(search->engine, test_at(search, 0), pairs);
    } else if (level == 1) {
        struct pc_screen screen = pc_screen_for(test_at(search, 0), test_at(search, 1));
        search->engine->test_given_one(search->engine, &screen, pairs);
    } else {
        search_given_sets(search, level);
    }
    return search->graph.first_arc ? pc_graph_prune(&search->graph, pairs) : count_edges(pairs);
}

/* A copy from the GPU would take these page faults one after another. */
static void fault_in(const struct pc_band *pairs)
{
    char *arrays[] = {(char *)pairs->separators, (char *)pairs->p_values};
    size_t bytes = pc_band_pairs(pairs) * sizeof *pairs->separators;
#pragma omp parallel for collapse(2) schedule(static, 1)
    for (size_t first = 0; first < bytes; first += UMT_HUGE_PAGE_BYTES)
        for (size_t array = 0; array < UMT_COUNT(arrays); array++)
            for (size_t at = first; at < UMT_MIN(bytes, first + UMT_HUGE_PAGE_BYTES);
                 at += HOST_PAGE_BYTES)
                arrays[array][at] = 0;
}

void pc_skeleton_reserve(struct pc_skeleton *skeleton, uint32_t variables,
                         const struct pc_search_opts *opts)
{
    *skeleton = (struct pc_skeleton){.pairs = {.variables = variables, .rows = variables}};
    struct pc_band *pairs = &skeleton->pairs;
    pairs->adjacency = umt_alloc_huge(pc_band_words(pairs), sizeof *pairs->adjacency);
    if (opts->keeps_separations) {
        pairs->separators = umt_alloc_huge(pc_band_pairs(pairs), sizeof *pairs->separators);
        pairs->p_values = umt_alloc_huge(pc_band_pairs(pairs), sizeof *pairs->p_values);
        if (opts->max_level)
            fault_in(pairs);
    }
}

void pc_skeleton_search(struct pc_skeleton *skeleton, struct pc_engine *engine, size_t observations,
                        const struct pc_search_opts *opts)
{
    struct search search = {skeleton, engine, observations, opts->alpha, {0}};
    for (uint32_t level = 0; level <= opts->max_level && level + 3 < observations; level++) {
        double started = umt_monotonic_seconds();
        if (!has_tests(&search, level))
            break;
        char phase[32];
        snprintf(phase, sizeof phase, "level-%u", level);
        umtune_phase_begin(phase);
        uint64_t edges = search_level(&search, level);
        umtune_phase_end();
        skeleton->edges_by_level[level] = edges;
        skeleton->seconds_by_level[level] = umt_monotonic_seconds() - started;
        skeleton->levels++;
    }
    pc_graph_free(&search.graph);
}

void pc_skeleton_free(struct pc_skeleton *skeleton)
{
    free(skeleton->pairs.adjacency);
    free(skeleton->pairs.separators);
    free(skeleton->pairs.p_values);
    umt_vec_free(&skeleton->larger_sets);
}

struct pc_separation pc_skeleton_separation(const struct pc_skeleton *skeleton, uint32_t i,
                                            uint32_t j)
{
    size_t pair = pc_band_pair(&skeleton->pairs, i, j);
    const int32_t *separator = &skeleton->pairs.separators[pair];
    if (skeleton->levels < 2 || *separator == PC_NO_SEPARATOR)
        return (struct pc_separation){0};
    if (*separator >= 0)
        return (struct pc_separation){1, (const uint32_t *)separator,
                                      skeleton->pairs.p_values[pair]};
    const uint32_t *set = &skeleton->larger_sets.items[-2 - *separator];
    return (struct pc_separation){set[0], set + 1, skeleton->pairs.p_values[pair]};
}
