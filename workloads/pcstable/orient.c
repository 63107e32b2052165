#include "workloads/pcstable/orient.h"

struct cpdag {
    const struct pc_graph *graph;
    struct pc_triples triples;
    uint8_t *directions;
};

/* Whether the undirected edge from a to b should get an arrowhead at b. */
typedef bool rule(const struct cpdag *cpdag, uint32_t a, uint32_t b);

/* For a - b - c. */
static bool is_triple(const struct cpdag *cpdag, uint32_t a, uint32_t b, uint32_t c,
                      enum pc_verdict verdict)
{
    return a != c && pc_graph_arc(cpdag->graph, a, c) == PC_NO_ARC &&
           pc_triples_judge(&cpdag->triples, a, b, c) == verdict;
}

static bool points(const struct cpdag *cpdag, uint32_t from, uint32_t to)
{
    size_t arc = pc_graph_arc(cpdag->graph, from, to);
    return arc != PC_NO_ARC && cpdag->directions[arc] == PC_FORWARD;
}

static bool is_in_v_structure(const struct cpdag *cpdag, uint32_t a, uint32_t b)
{
    pc_each_arc (arc, cpdag->graph, b) {
        if (is_triple(cpdag, a, b, cpdag->graph->neighbours[arc], PC_COLLIDER))
            return true;
    }
    return false;
}

/* c -> a - b, with c and b not adjacent. */
static bool meek_1(const struct cpdag *cpdag, uint32_t a, uint32_t b)
{
    pc_each_arc (arc, cpdag->graph, a) {
        if (cpdag->directions[arc] == PC_BACKWARD &&
            is_triple(cpdag, cpdag->graph->neighbours[arc], a, b, PC_NO_COLLIDER))
            return true;
    }
    return false;
}

/* a -> c -> b. */
static bool meek_2(const struct cpdag *cpdag, uint32_t a, uint32_t b)
{
    pc_each_arc (arc, cpdag->graph, a) {
        if (cpdag->directions[arc] == PC_FORWARD && points(cpdag, cpdag->graph->neighbours[arc], b))
            return true;
    }
    return false;
}

static bool begins_chain(const struct cpdag *cpdag, size_t arc, uint32_t b)
{
    return cpdag->directions[arc] == PC_UNDIRECTED &&
           points(cpdag, cpdag->graph->neighbours[arc], b);
}

/* a - c -> b and a - d -> b, with c and d not adjacent. Rule 4 needs prior knowledge. */
static bool meek_3(const struct cpdag *cpdag, uint32_t a, uint32_t b)
{
    const struct pc_graph *graph = cpdag->graph;
    pc_each_arc (to_c, graph, a) {
        if (!begins_chain(cpdag, to_c, b))
            continue;
        for (size_t to_d = graph->first_arc[a]; to_d < to_c; to_d++)
            if (begins_chain(cpdag, to_d, b) && is_triple(cpdag, graph->neighbours[to_c], a,
                                                          graph->neighbours[to_d], PC_NO_COLLIDER))
                return true;
    }
    return false;
}

/* Returns whether it changed an edge. */
static bool apply_rule(struct cpdag *cpdag, rule *applies)
{
    const struct pc_graph *graph = cpdag->graph;
    bool *proposed = umt_calloc(graph->first_arc[graph->variables], sizeof *proposed);
#pragma omp parallel for schedule(dynamic, 64)
    for (uint32_t a = 0; a < graph->variables; a++)
        pc_each_arc (arc, graph, a) {
            if (cpdag->directions[arc] == PC_UNDIRECTED)
                proposed[arc] = applies(cpdag, a, graph->neighbours[arc]);
        }
    bool changed = false;
    for (uint32_t a = 0; a < graph->variables; a++)
        pc_each_arc (arc, graph, a) {
            if (!proposed[arc])
                continue;
            cpdag->directions[arc] |= PC_FORWARD;
            cpdag->directions[pc_graph_arc(graph, graph->neighbours[arc], a)] |= PC_BACKWARD;
            changed = true;
        }
    free(proposed);
    return changed;
}

uint8_t *pc_orient(const struct pc_retest *retest, enum pc_orientation orientation)
{
    const struct pc_graph *graph = &retest->graph;
    struct cpdag cpdag = {graph, pc_triples_vote(retest, orientation),
                          umt_calloc(graph->first_arc[graph->variables], 1)};
    for (bool changed = apply_rule(&cpdag, is_in_v_structure); changed;) {
        changed = apply_rule(&cpdag, meek_1);
        changed |= apply_rule(&cpdag, meek_2);
        changed |= apply_rule(&cpdag, meek_3);
    }
    pc_triples_free(&cpdag.triples);
    return cpdag.directions;
}
