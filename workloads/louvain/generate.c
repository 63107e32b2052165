#include "workloads/louvain/generate.h"

#include "workloads/common/random.h"
#include "workloads/common/spec.h"

#define SMALLEST_COMMUNITY 128
#define LARGEST_COMMUNITY 65536
#define PLANTED_COMMUNITY 1024
/* Multiplying by a prime above any vertex count permutes the vertices. */
#define SHUFFLE_PRIME UINT64_C(2654435761)

enum kind { SKEWED, PLANTED, MESH };

struct recipe {
    int kind;
    uint64_t vertices, seed;
    double degree, mixing;
    uint64_t draws;                    /* edges to draw */
    uint32_t size_classes, class_span; /* skewed: each size of community has class_span vertices */
    uint32_t width;                    /* mesh */
};

struct span {
    uint32_t first, count;
};

/* The community of a random vertex. Before the shuffle, its members are consecutive. */
static struct span draw_community(const struct recipe *recipe, struct umt_random *random)
{
    uint32_t vertex = umt_random_below(random, recipe->vertices);
    uint32_t start = 0, end = recipe->vertices, size = PLANTED_COMMUNITY;
    if (recipe->kind == SKEWED) {
        uint32_t size_class = vertex / recipe->class_span;
        start = size_class * recipe->class_span;
        end = UMT_MIN(start + recipe->class_span, end);
        size = SMALLEST_COMMUNITY << size_class;
    }
    uint32_t first = start + ((vertex - start) & ~(size - 1));
    return (struct span){first, UMT_MIN(size, end - first)};
}

/* The cube of a uniform number gives degrees a power law with exponent 2.5. */
static uint32_t draw_member(const struct recipe *recipe, struct span community,
                            struct umt_random *random)
{
    uint64_t uniform = umt_random_bits(random) >> 32, rank = uniform;
    if (recipe->kind == SKEWED)
        rank = (uniform * uniform >> 32) * uniform >> 32;
    uint64_t vertex = community.first + (rank * community.count >> 32);
    return vertex * SHUFFLE_PRIME % recipe->vertices;
}

static size_t fill_communities(const void *context, uint64_t batch, struct edge edges[EDGE_BATCH])
{
    const struct recipe *recipe = context;
    struct umt_random random = {umt_mix(umt_mix(recipe->seed) + batch)};
    size_t draws = UMT_MIN(recipe->draws - batch * EDGE_BATCH, EDGE_BATCH), count = 0;
    for (size_t i = 0; i < draws; i++) {
        struct span community = draw_community(recipe, &random);
        uint32_t from = draw_member(recipe, community, &random);
        if (umt_random_uniform(&random) < recipe->mixing)
            community = draw_community(recipe, &random);
        edges[count] = (struct edge){from, draw_member(recipe, community, &random), 1};
        count += edges[count].to != from;
    }
    return count;
}

/* Each vertex draws its edges to the right and down, and one diagonal of the cell between them. */
static size_t fill_mesh(const void *context, uint64_t batch, struct edge edges[EDGE_BATCH])
{
    const struct recipe *recipe = context;
    struct umt_random random = {umt_mix(umt_mix(recipe->seed) + batch)};
    size_t count = 0;
    uint32_t first = batch * (EDGE_BATCH / 3);
    for (uint32_t at = first; at < first + EDGE_BATCH / 3 && at < recipe->vertices; at++) {
        uint32_t right = at + 1, below = at + recipe->width;
        bool has_right = right % recipe->width && right < recipe->vertices;
        if (has_right)
            edges[count++] = (struct edge){at, right, 1};
        if (below < recipe->vertices)
            edges[count++] = (struct edge){at, below, 1};
        if (has_right && below + 1 < recipe->vertices)
            edges[count++] = umt_random_bits(&random) & 1 ? (struct edge){at, below + 1, 1}
                                                          : (struct edge){right, below, 1};
    }
    return count;
}

static struct edge_source mesh_source(struct recipe *recipe)
{
    recipe->width = (uint32_t)ceil(sqrt((double)recipe->vertices));
    return (struct edge_source){.fill = fill_mesh,
                                .batches = umt_ceil_div(recipe->vertices, EDGE_BATCH / 3)};
}

static struct edge_source community_source(struct recipe *recipe)
{
    uint64_t largest = UMT_MIN(recipe->vertices / 32, LARGEST_COMMUNITY);
    recipe->size_classes = 1;
    while ((uint64_t)SMALLEST_COMMUNITY << recipe->size_classes <= largest)
        recipe->size_classes++;
    recipe->class_span = umt_ceil_div(recipe->vertices, recipe->size_classes);
    recipe->draws = (uint64_t)((double)recipe->vertices * recipe->degree / 2);
    return (struct edge_source){.fill = fill_communities,
                                .batches = umt_ceil_div(recipe->draws, EDGE_BATCH)};
}

bool graph_generate(const char *spec, struct graph *graph, struct umt_error *err)
{
    struct recipe recipe = {.vertices = 100000, .degree = 32, .mixing = 0.25, .seed = 1};
    const struct umt_option settings[] = {
        {"kind", "skewed|planted|mesh", .choice = &recipe.kind},
        {"vertices", "N", .count = &recipe.vertices, .least = 1, .most = GRAPH_MOST_VERTICES},
        {"degree", "D", .number = &recipe.degree, .least = 0, .most = 1e6},
        {"mixing", "M", .number = &recipe.mixing, .least = 0, .most = 1},
        {"seed", "S", .count = &recipe.seed},
        {0},
    };
    if (!umt_spec_parse("--generate", spec, settings, err))
        return false;
    double arcs = (double)recipe.vertices * (recipe.kind == MESH ? 6 : recipe.degree);
    if (arcs > (double)GRAPH_MOST_ARCS)
        return umt_fail(
            err, "--generate: that is %.3g arcs, and the limit is %.3g; ask for fewer vertices",
            arcs, (double)GRAPH_MOST_ARCS);

    struct edge_source source =
        recipe.kind == MESH ? mesh_source(&recipe) : community_source(&recipe);
    source.context = &recipe;
    source.vertices = recipe.vertices;
    *graph = graph_build(&source);
    return true;
}
