#include "preload/graph_walk.h"

#include "support/map.h"
#include "tracker/graph_probes.h"

#include <stdlib.h>
#include <string.h>

static struct umt_map bodies_by_node; /* arrays that end with NULL */

void graph_walk_note_bodies(CUgraphNode node, const CUgraph *bodies, size_t count)
{
    CUgraph *kept = umt_calloc(count + 1, sizeof(CUgraph));
    free(umt_map_pointer(&bodies_by_node, (uintptr_t)node));
    umt_map_put_pointer(&bodies_by_node, (uintptr_t)node,
                        memcpy(kept, bodies, count * sizeof(CUgraph)));
}

bool graph_is_line(const struct umt_driver *cu, CUgraph graph)
{
    umt_node_list nodes = {0}, successors = {0};
    bool is_line = umt_graph_list_nodes(cu, graph, &nodes);
    for (size_t i = 1; is_line && i < nodes.count; i++) {
        is_line = false;
        if (umt_graph_list_successors(cu, nodes.items[i - 1], &successors))
            umt_vec_each (next, &successors)
                is_line |= *next == nodes.items[i];
    }
    umt_vec_free(&nodes);
    umt_vec_free(&successors);
    return is_line;
}

void graph_walk(const struct umt_driver *cu, CUgraph graph, graph_visitor *visit, void *context)
{
    umt_node_list nodes = {0};
    umt_graph_list_nodes(cu, graph, &nodes);
    umt_vec_each (node, &nodes) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        cu->cuGraphNodeGetType(*node, &type);
        visit(context, *node, type);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            cu->cuGraphChildGraphNodeGetGraph(*node, &child) == CUDA_SUCCESS)
            graph_walk(cu, child, visit, context);
        const CUgraph *body = type == CU_GRAPH_NODE_TYPE_CONDITIONAL
                                  ? umt_map_pointer(&bodies_by_node, (uintptr_t)*node)
                                  : NULL;
        for (; body && *body; body++)
            graph_walk(cu, *body, visit, context);
    }
    umt_vec_free(&nodes);
}
