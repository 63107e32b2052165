#include "preload/graph_holds.h"

#include "preload/gate.h"
#include "preload/graph_walk.h"
#include "preload/holds.h"
#include "preload/memory.h"

struct range {
    CUgraphNode node;
    uint64_t address, bytes;
    hold_list holds;
};

struct graph_holds {
    UMT_VEC(struct range) ranges;
};

static struct umt_map by_executable; /* guarded by the session's mutex */

struct search {
    struct session *session;
    CUgraphNode edited; /* NULL, or the node for which all that is found counts */
    struct graph_holds *found;
};

static void add_range(struct search *search, CUgraphNode node, uint64_t address, uint64_t bytes)
{
    if (memory_mapped_buffer(umt_allocations_find(&search->session->tracker, address, 1)))
        umt_vec_push(&search->found->ranges, (struct range){search->edited ? search->edited : node,
                                                            address, bytes, .holds = {0}});
}

/* From the start of the first plane to the end of the last row. */
static uint64_t span(const CUDA_MEMCPY3D *copy, size_t x, size_t y, size_t z, size_t pitch,
                     size_t height)
{
    return ((z + copy->Depth - 1) * height + y + copy->Height - 1) * pitch + x + copy->WidthInBytes;
}

static void add_copy(struct search *search, CUgraphNode node, const CUDA_MEMCPY3D *copy)
{
    if (!copy->Depth || !copy->Height)
        return;
    add_range(
        search, node,
        copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice,
        span(copy, copy->srcXInBytes, copy->srcY, copy->srcZ, copy->srcPitch, copy->srcHeight));
    add_range(
        search, node,
        copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice,
        span(copy, copy->dstXInBytes, copy->dstY, copy->dstZ, copy->dstPitch, copy->dstHeight));
}

#define ADD_MEMSET(search, node, fill)  \
    add_range(search, node, (fill).dst, \
              (UMT_MAX((fill).height, 1) - 1) * (fill).pitch + (fill).width * (fill).elementSize)

static void find_ranges(void *context, CUgraphNode node, CUgraphNodeType type)
{
    struct search *search = context;
    const struct umt_driver *cu = &search->session->cu;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
        cu->cuGraphMemcpyNodeGetParams(node, &copy) == CUDA_SUCCESS)
        add_copy(search, node, &copy);
    if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
        cu->cuGraphMemsetNodeGetParams(node, &fill) == CUDA_SUCCESS)
        ADD_MEMSET(search, node, fill);
    if (type > CU_GRAPH_NODE_TYPE_CONDITIONAL) /* such as a batch of copies */
        gate_note_bypass("a graph with a node that is newer than this umtune");
}

/* The memory may have moved since the node was made, so the driver is made to look again. */
static void refresh_node(void *context, CUgraphNode node, CUgraphNodeType type)
{
    const struct umt_driver *cu = context;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
        cu->cuGraphMemcpyNodeGetParams(node, &copy) == CUDA_SUCCESS)
        cu->cuGraphMemcpyNodeSetParams(node, &copy);
    if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
        cu->cuGraphMemsetNodeGetParams(node, &fill) == CUDA_SUCCESS)
        cu->cuGraphMemsetNodeSetParams(node, &fill);
}

static bool has_moved(const struct session *session)
{
    umt_vec_each (device, &session->devices)
        if ((*device)->heap->moved.batches)
            return true;
    return false;
}

/* Leaves the session. `graph` may be NULL. */
static struct graph_holds *hold_found(struct search *search, CUgraph graph)
{
    struct session *session = search->session;
    struct graph_holds *found = search->found;
    bool can_move = true;
    umt_vec_each (range, &found->ranges) {
        session_leave(session, CUDA_SUCCESS);
        can_move =
            can_move && holds_fetch(range->address, range->bytes) && holds_fetch(range->address, 1);
        session_enter_anywhere();
        holds_add(session, range->address, range->bytes, &range->holds);
    }
    if (graph && found->ranges.count && has_moved(session))
        graph_walk(&session->cu, graph, refresh_node, &session->cu);
    session_leave(session, CUDA_SUCCESS);
    return found;
}

struct graph_holds *graph_holds_for_graph(CUgraph graph)
{
    struct search search = {.session = graph ? session_enter_if_started() : NULL};
    if (!search.session)
        return NULL;
    search.found = umt_calloc(1, sizeof *search.found);
    graph_walk(&search.session->cu, graph, find_ranges, &search);
    return hold_found(&search, graph);
}

struct graph_holds *graph_holds_for_edit(CUgraphNode node, const CUgraphNodeParams *parameters)
{
    struct search search = {parameters ? session_enter_if_started() : NULL, .edited = node};
    if (!search.session)
        return NULL;
    search.found = umt_calloc(1, sizeof *search.found);
    CUgraph child = parameters->type == CU_GRAPH_NODE_TYPE_GRAPH ? parameters->graph.graph : NULL;
    if (parameters->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        add_copy(&search, node, &parameters->memcpy.copyParams);
    if (parameters->type == CU_GRAPH_NODE_TYPE_MEMSET)
        ADD_MEMSET(&search, node, parameters->memset);
    if (child)
        graph_walk(&search.session->cu, child, find_ranges, &search);
    return hold_found(&search, child);
}

/* A launch that is still under way ends before the next quiet point, so this can be at once. */
static void drop(struct graph_holds *holds, CUgraphNode node)
{
    size_t kept = 0;
    umt_vec_each (range, &holds->ranges) {
        if (node && range->node != node)
            holds->ranges.items[kept++] = *range;
        else
            holds_undo(&range->holds);
    }
    holds->ranges.count = kept;
}

static void discard(struct graph_holds *holds)
{
    drop(holds, NULL);
    umt_vec_free(&holds->ranges);
    free(holds);
}

void graph_holds_keep(struct graph_holds *holds, CUgraphExec executable, CUgraphNode node)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    if (!holds)
        holds = umt_calloc(1, sizeof *holds);
    struct graph_holds *old = umt_map_pointer(&by_executable, (uintptr_t)executable);
    if (old) {
        drop(old, node);
        umt_vec_each (range, &old->ranges)
            umt_vec_push(&holds->ranges, *range);
        old->ranges.count = 0;
        discard(old);
        umt_map_remove(&by_executable, (uintptr_t)executable);
    }
    if (executable && holds->ranges.count)
        umt_map_put_pointer(&by_executable, (uintptr_t)executable, holds);
    else
        discard(holds);
    session_leave(session, CUDA_SUCCESS);
}
