/* The engine on the CPU, with OpenMP. It is also the plain statement of what the kernels do. */
#include <omp.h>
#include <stdlib.h>

#include "support/memory.h"
#include "support/numbers.h"
#include "workloads/louvain/engine.h"

/* Vertices sorted into numbered groups: group g is vertices[starts[g]] up to starts[g + 1]. */
struct groups {
    uint32_t *starts, *vertices;
};

struct level {
    struct rows rows; /* borrowed at level 0 */
    struct groups slices;
    uint32_t *communities;
};

/* One thread's sums of arc weights by community. `sums` is all zeros between uses. */
struct tally {
    uint32_t *sums, *found, count;
    char padding[128]; /* keeps threads off each other's cache lines */
};

struct cpu {
    struct engine engine;
    struct level levels[MOST_LEVELS], *top;
    uint32_t *totals;                  /* by community: the strength of its members */
    uint32_t *scratch;                 /* by vertex */
    uint32_t count;                    /* of communities, after renumber */
    uint32_t *parents, *parent_totals; /* by vertex and by parent; NULL unless subdividing */
    struct tally *tallies;
};

static uint32_t *new_words(size_t count)
{
    return umt_calloc(count, sizeof(uint32_t));
}

static struct groups sort_into_groups(const uint32_t *group_of, uint32_t vertices, uint32_t count)
{
    struct groups groups = {new_words(count + 2), new_words(vertices)};
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        groups.starts[group_of[vertex] + 2]++;
    for (uint32_t group = 0; group < count; group++)
        groups.starts[group + 2] += groups.starts[group + 1];
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        groups.vertices[groups.starts[group_of[vertex] + 1]++] = vertex;
    return groups;
}

static void free_groups(struct groups groups)
{
    free(groups.starts);
    free(groups.vertices);
}

/* Adds the vertex's arcs that leave its community, and returns the weight of the others. */
static uint32_t tally_row(struct tally *tally, const struct level *level, uint32_t vertex)
{
    const struct rows *rows = &level->rows;
    uint32_t own = level->communities[vertex], own_weight = 0;
    for (uint64_t arc = rows->offsets[vertex]; arc < rows->offsets[vertex + 1]; arc++) {
        uint32_t community = level->communities[rows->targets[arc]];
        uint32_t weight = rows->weights ? rows->weights[arc] : 1;
        if (community == own) {
            own_weight += weight;
            continue;
        }
        if (!tally->sums[community])
            tally->found[tally->count++] = community;
        tally->sums[community] += weight;
    }
    return own_weight;
}

static void clear_tally(struct tally *tally)
{
    while (tally->count)
        tally->sums[tally->found[--tally->count]] = 0;
}

/* Writes the vertex's next community to scratch, and returns the gain. */
static uint64_t choose(struct cpu *cpu, struct sweep sweep, uint32_t vertex)
{
    struct tally *tally = &cpu->tallies[omp_get_thread_num()];
    struct mover mover = {cpu->top->communities[vertex], cpu->top->rows.strengths[vertex]};
    uint32_t own_weight = tally_row(tally, cpu->top, vertex);
    uint64_t best = 0;
    for (uint32_t i = 0; i < tally->count; i++) {
        uint32_t other = tally->found[i];
        if (cpu->parents && cpu->parents[other] != cpu->parents[vertex])
            continue;
        uint64_t bid = make_bid(sweep, mover, other, tally->sums[other], cpu->totals[other]);
        best = UMT_MAX(best, bid);
    }
    clear_tally(tally);
    uint64_t gain =
        move_gain(sweep, mover.strength, best, own_weight, cpu->totals[mover.community]);
    cpu->scratch[vertex] = gain ? bid_community(best) : mover.community;
    return gain;
}

static uint64_t sweep_level(struct engine *engine, struct sweep sweep)
{
    struct cpu *cpu = (struct cpu *)engine;
    struct level *level = cpu->top;
    uint64_t gain = 0;
    for (uint32_t slice = 0; slice < SLICES; slice++) {
        uint32_t first = level->slices.starts[slice], end = level->slices.starts[slice + 1];
#pragma omp parallel for schedule(dynamic, 128) reduction(+ : gain) if (end - first > 128)
        for (uint32_t i = first; i < end; i++)
            gain += choose(cpu, sweep, level->slices.vertices[i]);
        for (uint32_t i = first; i < end; i++) {
            uint32_t vertex = level->slices.vertices[i];
            cpu->totals[level->communities[vertex]] -= level->rows.strengths[vertex];
            level->communities[vertex] = cpu->scratch[vertex];
            cpu->totals[level->communities[vertex]] += level->rows.strengths[vertex];
        }
    }
    return gain;
}

static void separate_vertices(struct cpu *cpu)
{
    for (uint32_t vertex = 0; vertex < cpu->top->rows.vertices; vertex++) {
        cpu->top->communities[vertex] = vertex;
        cpu->totals[vertex] = cpu->top->rows.strengths[vertex];
    }
}

static void begin_level(struct engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    struct level *level = cpu->top;
    level->communities = new_words(level->rows.vertices);
    separate_vertices(cpu);
    for (uint32_t vertex = 0; vertex < level->rows.vertices; vertex++)
        cpu->scratch[vertex] = slice_of(vertex, SLICES);
    level->slices = sort_into_groups(cpu->scratch, level->rows.vertices, SLICES);
}

static void subdivide(struct engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    cpu->parents = cpu->top->communities;
    cpu->parent_totals = cpu->totals;
    cpu->top->communities = new_words(cpu->top->rows.vertices);
    cpu->totals = new_words(cpu->levels->rows.vertices);
    separate_vertices(cpu);
}

static void return_to_parents(struct cpu *cpu)
{
    const struct level *fine = cpu->top - 1;
    for (uint32_t vertex = 0; vertex < fine->rows.vertices; vertex++)
        cpu->top->communities[fine->communities[vertex]] = cpu->parents[vertex];
    free(cpu->parents);
    free(cpu->totals);
    cpu->totals = cpu->parent_totals;
    cpu->parents = cpu->parent_totals = NULL;
}

static uint32_t find_root(uint32_t *links, uint32_t vertex)
{
    while (links[vertex] != vertex) {
        links[vertex] = links[links[vertex]];
        vertex = links[vertex];
    }
    return vertex;
}

static void split_disconnected(struct engine *engine, bool goes_on)
{
    struct cpu *cpu = (struct cpu *)engine;
    const struct rows *rows = &cpu->top->rows;
    uint32_t *links = cpu->scratch, *communities = cpu->top->communities;
    for (uint32_t vertex = 0; vertex < rows->vertices; vertex++) {
        uint32_t root = links[vertex] = vertex;
        for (uint64_t arc = rows->offsets[vertex]; arc < rows->offsets[vertex + 1]; arc++) {
            uint32_t target = rows->targets[arc];
            if (target < vertex && communities[target] == communities[vertex]) {
                uint32_t other = find_root(links, target), lower = UMT_MIN(root, other);
                links[root] = links[other] = lower;
                root = lower;
            }
        }
        cpu->totals[vertex] = 0;
    }
    for (uint32_t vertex = 0; vertex < rows->vertices; vertex++) {
        communities[vertex] = find_root(links, vertex);
        if (goes_on)
            cpu->totals[communities[vertex]] += rows->strengths[vertex];
    }
}

static uint32_t renumber(struct engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    uint32_t vertices = cpu->top->rows.vertices, *communities = cpu->top->communities;
    uint32_t *numbers = memset(cpu->scratch, 0, vertices * sizeof *numbers);
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        numbers[communities[vertex]] = 1;
    cpu->count = 0;
    for (uint32_t community = 0; community < vertices; community++) {
        if (numbers[community]) {
            cpu->totals[cpu->count] = cpu->totals[community];
            numbers[community] = cpu->count++;
        }
    }
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        communities[vertex] = numbers[communities[vertex]];
    return cpu->count;
}

/* Finds the length of each community's row or, once `coarse` has room for them, its arcs. */
static void merge_rows(struct cpu *cpu, struct groups members, struct rows *coarse)
{
#pragma omp parallel for schedule(dynamic, 16) if (coarse->vertices > 16)
    for (uint32_t community = 0; community < coarse->vertices; community++) {
        struct tally *tally = &cpu->tallies[omp_get_thread_num()];
        for (uint32_t i = members.starts[community]; i < members.starts[community + 1]; i++)
            tally_row(tally, cpu->top, members.vertices[i]);
        if (!coarse->targets)
            coarse->offsets[community + 1] = tally->count;
        for (uint32_t i = 0; coarse->targets && i < tally->count; i++) {
            coarse->targets[coarse->offsets[community] + i] = tally->found[i];
            coarse->weights[coarse->offsets[community] + i] = tally->sums[tally->found[i]];
        }
        clear_tally(tally);
    }
}

static void free_arcs(struct rows *rows)
{
    free(rows->targets);
    free(rows->weights);
    rows->targets = rows->weights = NULL;
}

static uint64_t contract(struct engine *engine, bool keep)
{
    struct cpu *cpu = (struct cpu *)engine;
    struct rows coarse = {.vertices = cpu->count};
    coarse.offsets = umt_calloc(coarse.vertices + 1, sizeof *coarse.offsets);
    coarse.strengths = new_words(coarse.vertices);
    memcpy(coarse.strengths, cpu->totals, coarse.vertices * sizeof *coarse.strengths);

    struct groups members =
        sort_into_groups(cpu->top->communities, cpu->top->rows.vertices, coarse.vertices);
    merge_rows(cpu, members, &coarse);
    for (uint32_t vertex = 0; vertex < coarse.vertices; vertex++)
        coarse.offsets[vertex + 1] += coarse.offsets[vertex];
    uint64_t arcs = coarse.offsets[coarse.vertices];
    coarse.targets = new_words(arcs);
    coarse.weights = new_words(arcs);
    merge_rows(cpu, members, &coarse);
    free_groups(members);

    if (!keep && cpu->top > cpu->levels)
        free_arcs(&cpu->top->rows);
    (++cpu->top)->rows = coarse;
    begin_level(engine);
    if (cpu->parents)
        return_to_parents(cpu);
    return arcs;
}

static void expand(struct engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    struct level *coarse = cpu->top--, *fine = cpu->top;
    for (uint32_t vertex = 0; vertex < fine->rows.vertices; vertex++)
        fine->communities[vertex] = coarse->communities[fine->communities[vertex]];
    free_arcs(&coarse->rows);
    free(coarse->rows.offsets);
    free(coarse->rows.strengths);
    free_groups(coarse->slices);
    free(coarse->communities);
}

static void copy_out(struct engine *engine, uint32_t *communities)
{
    struct cpu *cpu = (struct cpu *)engine;
    memcpy(communities, cpu->top->communities, cpu->top->rows.vertices * sizeof *communities);
}

static void destroy(struct engine *engine)
{
    struct cpu *cpu = (struct cpu *)engine;
    for (int thread = 0; thread < omp_get_max_threads(); thread++) {
        free(cpu->tallies[thread].sums);
        free(cpu->tallies[thread].found);
    }
    free(cpu->tallies);
    free_groups(cpu->top->slices);
    free(cpu->top->communities);
    free(cpu->totals);
    free(cpu->scratch);
    free(cpu);
}

struct engine *cpu_engine(const struct rows *input)
{
    struct cpu *cpu = umt_calloc(1, sizeof *cpu);
    cpu->engine = (struct engine){begin_level, sweep_level, renumber, subdivide, split_disconnected,
                                  contract,    expand,      copy_out, destroy,   0};
    cpu->top = cpu->levels;
    cpu->top->rows = *input;
    cpu->totals = new_words(input->vertices);
    cpu->scratch = new_words(input->vertices);
    cpu->tallies = umt_calloc(omp_get_max_threads(), sizeof *cpu->tallies);
    for (int thread = 0; thread < omp_get_max_threads(); thread++) {
        cpu->tallies[thread].sums = new_words(input->vertices);
        cpu->tallies[thread].found = new_words(input->vertices);
    }
    return &cpu->engine;
}
