#include "workloads/pcstable/triples.h"

#include <omp.h>

#include "support/numbers.h"
#include "support/progress.h"
#include "workloads/common/messages.h"

/* Either takes minutes on a server's cores. */
#define MOST_TRIPLES (UINT64_C(1) << 29)
#define MOST_TESTS 1e11

/* The sets among a's neighbours that separate a and c. */
struct pc_votes {
    uint32_t with_b, without_b;
};

static struct pc_votes *votes_of(const struct pc_triples *triples, uint32_t a, uint32_t b,
                                 uint32_t c)
{
    const struct pc_graph *graph = &triples->retest->graph;
    size_t first = graph->first_arc[b];
    return &triples->votes[triples->first_vote[b] +
                           (pc_graph_arc(graph, b, a) - first) * pc_graph_degree(graph, b) +
                           (pc_graph_arc(graph, b, c) - first)];
}

static uint32_t largest_set(const struct pc_retest *retest)
{
    return UMT_MIN(UMT_MIN(retest->opts->max_level, retest->observations - 4), PC_DEEPEST_LEVEL);
}

/* Returns the number of separating sets, and counts those of each member in `held`. */
static uint32_t count_separating_sets(const struct pc_neighbourhood *around, const double *limits,
                                      uint32_t *held)
{
    uint32_t places[PC_DEEPEST_LEVEL], sets = 0;
    memset(held, 0, around->count * sizeof *held);
    for (uint32_t size = 0; size <= UMT_MIN(largest_set(around->retest), around->count); size++) {
        pc_subset_first(places, size);
        do {
            if (pc_neighbourhood_partial(around, places, size) > limits[size])
                continue;
            sets++;
            for (uint32_t i = 0; i < size; i++)
                held[places[i]]++;
        } while (pc_subset_next(places, size, around->count));
    }
    return sets;
}

/* `seen` has an item for each variable, and holds no a + 1 yet. */
static void vote_from(const struct pc_triples *triples, const double *limits, uint32_t a,
                      uint32_t *seen)
{
    const struct pc_graph *graph = &triples->retest->graph;
    const uint32_t *members = graph->neighbours + graph->first_arc[a];
    uint32_t degree = pc_graph_degree(graph, a), *held = umt_calloc(degree, sizeof *held);
    struct pc_neighbourhood around = pc_neighbourhood_of(triples->retest, a, members, degree);
    seen[a] = a + 1;
    for (uint32_t place = 0; place < degree; place++)
        seen[members[place]] = a + 1;
    for (uint32_t first = 0; first < degree; first++)
        pc_each_arc (arc, graph, members[first]) {
            uint32_t c = graph->neighbours[arc];
            if (seen[c] == a + 1)
                continue;
            seen[c] = a + 1;
            pc_neighbourhood_set_other(&around, c);
            uint32_t sets = count_separating_sets(&around, limits, held);
            for (uint32_t place = first; place < degree; place++)
                if (pc_graph_arc(graph, members[place], c) != PC_NO_ARC)
                    *votes_of(triples, a, members[place], c) =
                        (struct pc_votes){held[place], sets - held[place]};
        }
    free(around.matrix);
    free(held);
}

/* An upper bound. */
static double count_tests(const struct pc_retest *retest)
{
    const struct pc_graph *graph = &retest->graph;
    double tests = 0;
    for (uint32_t a = 0; a < graph->variables; a++) {
        uint32_t degree = pc_graph_degree(graph, a);
        double sets = 1, of_size = 1, others = 0;
        for (uint32_t size = 1; size <= UMT_MIN(largest_set(retest), degree); size++)
            sets += of_size *= (double)(degree - size + 1) / size;
        pc_each_arc (arc, graph, a) {
            others += pc_graph_degree(graph, graph->neighbours[arc]) - 1;
        }
        tests += sets * fmin(others, graph->variables - degree - 1);
    }
    return tests;
}

struct pc_triples pc_triples_vote(const struct pc_retest *retest, enum pc_orientation rule)
{
    /* With the empty set alone, all rules agree. */
    struct pc_triples triples = {.retest = retest,
                                 .rule = largest_set(retest) ? rule : PC_STANDARD};
    if (triples.rule == PC_STANDARD)
        return triples;
    const struct pc_graph *graph = &retest->graph;
    size_t *first = triples.first_vote = umt_calloc(graph->variables + 1, sizeof *first);
    for (uint32_t b = 0; b < graph->variables; b++)
        first[b + 1] = first[b] + (size_t)pc_graph_degree(graph, b) * pc_graph_degree(graph, b);
    if (first[graph->variables] > MOST_TRIPLES || count_tests(retest) > MOST_TESTS)
        umt_die("the skeleton is too dense to try all sets of neighbours; give --orientation "
                "standard, or a lower --alpha");
    triples.votes = umt_calloc(first[graph->variables], sizeof *triples.votes);
    double limits[PC_DEEPEST_LEVEL + 1] = {0};
    for (uint32_t size = 0; size <= largest_set(retest); size++)
        limits[size] = pc_test_at(retest->opts->alpha, retest->observations, size).limit;
    struct umt_progress bar = umt_progress_start("orienting");
#pragma omp parallel
    {
        uint32_t *seen = umt_calloc(graph->variables, sizeof *seen);
#pragma omp for schedule(dynamic)
        for (uint32_t a = 0; a < graph->variables; a++) {
            vote_from(&triples, limits, a, seen);
            if (omp_get_thread_num() == 0)
                umt_progress_update(&bar, (double)a / graph->variables);
        }
        free(seen);
    }
    umt_progress_finish(&bar);
    return triples;
}

static bool separation_holds(const struct pc_skeleton *skeleton, uint32_t a, uint32_t b, uint32_t c)
{
    struct pc_separation set = pc_skeleton_separation(skeleton, UMT_MIN(a, c), UMT_MAX(a, c));
    for (uint32_t i = 0; i < set.size; i++)
        if (set.members[i] == b)
            return true;
    return false;
}

enum pc_verdict pc_triples_judge(const struct pc_triples *triples, uint32_t a, uint32_t b,
                                 uint32_t c)
{
    if (triples->rule == PC_STANDARD)
        return separation_holds(triples->retest->skeleton, a, b, c) ? PC_NO_COLLIDER : PC_COLLIDER;
    struct pc_votes one = *votes_of(triples, a, b, c), other = *votes_of(triples, c, b, a);
    uint64_t with_b = (uint64_t)one.with_b + other.with_b;
    uint64_t without_b = (uint64_t)one.without_b + other.without_b;
    if (with_b == without_b || (triples->rule == PC_CONSERVATIVE && with_b && without_b))
        return PC_AMBIGUOUS;
    return with_b > without_b ? PC_NO_COLLIDER : PC_COLLIDER;
}

void pc_triples_free(struct pc_triples *triples)
{
    free(triples->first_vote);
    free(triples->votes);
}
