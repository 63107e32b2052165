#include "preload/graph_pointers.h"

#include "tracker/allocations.h"

static struct umt_map by_executable;

static void add_kernel(struct session *session, CUgraphNode node, umt_words *words)
{
    CUDA_KERNEL_NODE_PARAMS given;
    if (session->cu.cuGraphKernelNodeGetParams(node, &given) != CUDA_SUCCESS)
        return;
    struct umt_launch_call call = {.handle = given.func ? given.func : (CUfunction)given.kern,
                                   .parameters = given.kernelParams,
                                   .extra = given.extra};
    umt_launches_words(umt_kernels_find(&session->tracker, session->context, call.handle), &call,
                       words);
}

static void add_graph(struct session *session, CUgraph graph, umt_words *words)
{
    const struct umt_driver *cu = &session->cu;
    size_t count = 0;
    cu->cuGraphGetNodes(graph, NULL, &count);
    CUgraphNode *nodes = umt_calloc(count + 1, sizeof(CUgraphNode));
    if (count && cu->cuGraphGetNodes(graph, nodes, &count) != CUDA_SUCCESS)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUgraph child;
        cu->cuGraphNodeGetType(nodes[i], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL)
            add_kernel(session, nodes[i], words);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 cu->cuGraphChildGraphNodeGetGraph(nodes[i], &child) == CUDA_SUCCESS)
            add_graph(session, child, words);
    }
    free(nodes);
}

void graph_pointers_note(struct session *session, CUgraphExec executable, CUgraph graph)
{
    graph_pointers_forget(executable);
    umt_words all = {0}, *kept = umt_calloc(1, sizeof *kept);
    struct umt_map known = {0};
    add_graph(session, graph, &all);
    umt_vec_each (word, &all)
        if (umt_allocations_find(&session->tracker, *word, 1) && !(*umt_map_at(&known, *word))++)
            umt_vec_push(kept, *word);
    umt_map_put_pointer(&by_executable, (uintptr_t)executable, kept);
    umt_map_free(&known);
    umt_vec_free(&all);
}

void graph_pointers_forget(CUgraphExec executable)
{
    umt_words *words = umt_map_pointer(&by_executable, (uintptr_t)executable);
    if (words)
        umt_vec_free(words);
    free(words);
    umt_map_remove(&by_executable, (uintptr_t)executable);
}

const umt_words *graph_pointers_of(CUgraphExec executable)
{
    return umt_map_pointer(&by_executable, (uintptr_t)executable);
}
