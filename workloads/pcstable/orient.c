#include "workloads/pcstable/orient.h"

#include "support/numbers.h"

/* Whether the undirected edge from a to b should get an arrowhead at b. */
typedef bool rule(const struct pc_cpdag *cpdag, const struct pc_skeleton *skeleton, uint32_t a,
                  uint32_t b);

static bool are_apart(const struct pc_graph *graph, uint32_t a, uint32_t b)
{
    return a != b && pc_graph_arc(graph, a, b) == PC_NO_ARC;
}

static bool points(const struct pc_cpdag *cpdag, uint32_t from, uint32_t to)
{
    size_t arc = pc_graph_arc(&cpdag->graph, from, to);
    return arc != PC_NO_ARC && cpdag->directions[arc] == PC_FORWARD;
}

static bool separation_holds(const struct pc_skeleton *skeleton, uint32_t a, uint32_t c,
                             uint32_t member)
{
    struct pc_separation set = pc_skeleton_separation(skeleton, UMT_MIN(a, c), UMT_MAX(a, c));
    for (uint32_t i = 0; i < set.size; i++)
        if (set.members[i] == member)
            return true;
    return false;
}

/* a - b - c, with a and c apart and separated without b. */
static bool is_in_v_structure(const struct pc_cpdag *cpdag, const struct pc_skeleton *skeleton,
                              uint32_t a, uint32_t b)
{
    const struct pc_graph *graph = &cpdag->graph;
    pc_each_arc (arc, graph, b) {
        uint32_t c = graph->neighbours[arc];
        if (are_apart(graph, a, c) && !separation_holds(skeleton, a, c, b))
            return true;
    }
    return false;
}

/* Rule 3, given a - c -> b: there is also a - d -> b, with c and d apart. */
static bool has_second_chain(const struct pc_cpdag *cpdag, uint32_t a, uint32_t b, uint32_t c)
{
    const struct pc_graph *graph = &cpdag->graph;
    pc_each_arc (arc, graph, a) {
        uint32_t d = graph->neighbours[arc];
        if (cpdag->directions[arc] == PC_UNDIRECTED && points(cpdag, d, b) &&
            are_apart(graph, c, d))
            return true;
    }
    return false;
}

/* Rule 1: c -> a, with c and b apart. Rule 2: a -> c -> b. Rule 4 needs prior knowledge. */
static bool follows_from_meek(const struct pc_cpdag *cpdag, const struct pc_skeleton *skeleton,
                              uint32_t a, uint32_t b)
{
    (void)skeleton;
    const struct pc_graph *graph = &cpdag->graph;
    pc_each_arc (arc, graph, a) {
        uint32_t c = graph->neighbours[arc];
        enum pc_direction direction = cpdag->directions[arc];
        if ((direction == PC_BACKWARD && are_apart(graph, c, b)) ||
            (direction == PC_FORWARD && points(cpdag, c, b)) ||
            (direction == PC_UNDIRECTED && points(cpdag, c, b) && has_second_chain(cpdag, a, b, c)))
            return true;
    }
    return false;
}

/* One round. Returns whether it changed an edge. */
static bool apply_rule(struct pc_cpdag *cpdag, const struct pc_skeleton *skeleton, rule *applies)
{
    const struct pc_graph *graph = &cpdag->graph;
    bool *proposed = umt_calloc(graph->first_arc[graph->variables], sizeof *proposed);
#pragma omp parallel for schedule(dynamic, 64)
    for (uint32_t a = 0; a < graph->variables; a++)
        pc_each_arc (arc, graph, a) {
            if (cpdag->directions[arc] == PC_UNDIRECTED)
                proposed[arc] = applies(cpdag, skeleton, a, graph->neighbours[arc]);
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

struct pc_cpdag pc_cpdag_orient(const struct pc_skeleton *skeleton)
{
    struct pc_cpdag cpdag = {.graph = pc_graph_build(&skeleton->pairs)};
    cpdag.directions = umt_calloc(cpdag.graph.first_arc[cpdag.graph.variables], 1);
    bool changed = apply_rule(&cpdag, skeleton, is_in_v_structure);
    while (changed)
        changed = apply_rule(&cpdag, skeleton, follows_from_meek);
    return cpdag;
}

void pc_cpdag_free(struct pc_cpdag *cpdag)
{
    pc_graph_free(&cpdag->graph);
    free(cpdag->directions);
}
