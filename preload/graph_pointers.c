#include "preload/graph_pointers.h"

#include "preload/graph_walk.h"
#include "tracker/allocations.h"

static struct umt_map by_executable;

struct search {
    struct session *session;
    umt_words words;
};

static void add_kernel(void *context, CUgraphNode node, CUgraphNodeType type)
{
    struct search *search = context;
    struct session *session = search->session;
    CUDA_KERNEL_NODE_PARAMS given;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL ||
        session->cu.cuGraphKernelNodeGetParams(node, &given) != CUDA_SUCCESS)
        return;
    struct umt_launch_call call = {.handle = given.func ? given.func : (CUfunction)given.kern,
                                   .parameters = given.kernelParams,
                                   .extra = given.extra};
    umt_launches_words(umt_kernels_find(&session->tracker, session->context, call.handle), &call,
                       &search->words);
}

void graph_pointers_note(struct session *session, CUgraphExec executable, CUgraph graph)
{
    graph_pointers_forget(executable);
    struct search search = {.session = session};
    umt_words *kept = umt_calloc(1, sizeof *kept);
    struct umt_map known = {0};
    graph_walk(&session->cu, graph, add_kernel, &search);
    umt_vec_each (word, &search.words)
        if (umt_allocations_find(&session->tracker, *word, 1) && !(*umt_map_at(&known, *word))++)
            umt_vec_push(kept, *word);
    umt_map_put_pointer(&by_executable, (uintptr_t)executable, kept);
    umt_map_free(&known);
    umt_vec_free(&search.words);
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
