#include "preload/graph_walk.h"

#include "support/map.h"
#include "support/memory.h"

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

void graph_walk(const struct umt_driver *cu, CUgraph graph, graph_visitor *visit, void *context)
{
    size_t count = 0;
    cu->cuGraphGetNodes(graph, NULL, &count);
    CUgraphNode *nodes = umt_calloc(count + 1, sizeof(CUgraphNode));
    if (count && cu->cuGraphGetNodes(graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        cu->cuGraphNodeGetType(nodes[i], &type);
        visit(context, nodes[i], type);
        if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
            cu->cuGraphChildGraphNodeGetGraph(nodes[i], &child) == CUDA_SUCCESS)
            graph_walk(cu, child, visit, context);
        const CUgraph *body = type == CU_GRAPH_NODE_TYPE_CONDITIONAL
                                  ? umt_map_pointer(&bodies_by_node, (uintptr_t)nodes[i])
                                  : NULL;
        for (; body && *body; body++)
            graph_walk(cu, *body, visit, context);
    }
    free(nodes);
}
