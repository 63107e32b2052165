#include "preload/executables.h"

#include "preload/graph_walk.h"
#include "tracker/allocations.h"
#include "tracker/graph_probes.h"

static struct umt_map by_handle;

struct reader {
    struct session *session;
    struct executable read;
};

struct executable *executables_find(CUgraphExec handle)
{
    return umt_map_pointer(&by_handle, (uintptr_t)handle);
}

static void clear(struct executable *executable)
{
    umt_vec_each (node, &executable->nodes)
        free(node->kernel.parameters);
    umt_vec_free(&executable->nodes);
    umt_vec_free(&executable->words);
    umt_map_free(&executable->places);
}

static void add_kernel(struct reader *reader, const CUDA_KERNEL_NODE_PARAMS *given)
{
    struct session *session = reader->session;
    struct executable_node node = {CU_GRAPH_NODE_TYPE_KERNEL, .kernel = umt_graph_node_call(given)};
    const struct umt_tracked_kernel *kernel =
        umt_kernels_find(&session->tracker, session->context, node.kernel.handle);
    node.kernel.parameters =
        kernel->parameters.count ? umt_launches_copy_parameters(kernel, &node.kernel) : NULL;
    node.kernel.extra = NULL;
    reader->read.can_split &=
        node.kernel.parameters && (!given->ctx || given->ctx == reader->read.context);
    umt_vec_push(&reader->read.nodes, node);
}

/* The others tune a launch, and do not change what it does. */
static void read_attributes(struct reader *reader, CUgraphNode handle)
{
    __typeof__(cuGraphKernelNodeGetAttribute) *get =
        reader->session->cu.cuGraphKernelNodeGetAttribute;
    struct executable_node *node = &reader->read.nodes.items[reader->read.nodes.count - 1];
    CUlaunchAttributeValue updates = {0};
    get(handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &updates);
    reader->read.can_split &= !updates.deviceUpdatableKernelNode.deviceUpdatable &&
                              !get(handle, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &node->cluster) &&
                              !get(handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &node->cooperative);
}

/* 0 for an array, or for pageable memory, with which a stream's copy would wait. */
static CUdeviceptr end_of_copy(const struct reader *reader, CUmemorytype type, const void *host,
                               CUdeviceptr device, size_t offset)
{
    CUdeviceptr address = (type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + offset;
    bool is_known = umt_allocations_find(&reader->session->tracker, address, 1);
    return type != CU_MEMORYTYPE_ARRAY && is_known ? address : 0;
}

static void add_copy(struct reader *reader, const CUDA_MEMCPY3D *copy)
{
    struct executable_node node = {CU_GRAPH_NODE_TYPE_MEMCPY, .count = copy->WidthInBytes};
    node.destination =
        end_of_copy(reader, copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstXInBytes);
    node.source =
        end_of_copy(reader, copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcXInBytes);
    reader->read.can_split &= node.destination && node.source && copy->Height == 1 &&
                              copy->Depth == 1 &&
                              !(copy->srcY | copy->srcZ | copy->dstY | copy->dstZ);
    umt_vec_push(&reader->read.nodes, node);
}

static void add_memset(struct reader *reader, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    reader->read.can_split &= fill->height == 1;
    umt_vec_push(&reader->read.nodes,
                 (struct executable_node){CU_GRAPH_NODE_TYPE_MEMSET, .destination = fill->dst,
                                          .count = fill->width, .value = fill->value,
                                          .element_bytes = fill->elementSize});
}

static void add_node(void *context, CUgraphNode handle, CUgraphNodeType type)
{
    struct reader *reader = context;
    const struct umt_driver *cu = &reader->session->cu;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    CUgraph child;
    *umt_map_at(&reader->read.places, (uintptr_t)handle) = reader->read.nodes.count + 1;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !cu->cuGraphKernelNodeGetParams(handle, &kernel)) {
        add_kernel(reader, &kernel);
        read_attributes(reader, handle);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY && !cu->cuGraphMemcpyNodeGetParams(handle, &copy))
        add_copy(reader, &copy);
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET && !cu->cuGraphMemsetNodeGetParams(handle, &fill))
        add_memset(reader, &fill);
    else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !cu->cuGraphChildGraphNodeGetGraph(handle, &child))
        reader->read.can_split &= graph_is_line(cu, child);
    else
        reader->read.can_split &= type == CU_GRAPH_NODE_TYPE_EMPTY;
}

static void add_graph(struct reader *reader, CUgraph graph)
{
    reader->read.can_split &= graph_is_line(&reader->session->cu, graph);
    graph_walk(&reader->session->cu, graph, add_node, reader);
}

static struct reader new_reader(struct session *session)
{
    return (struct reader){session, {session->context->handle, .can_split = true}};
}

/* An update or an edit keeps the graph's shape, and what was disabled. `place` is from 1. */
static void replace_nodes(struct executable *executable, size_t place, struct executable *read)
{
    bool fits = place && place - 1 + read->nodes.count <= executable->nodes.count;
    for (size_t i = 0; fits && i < read->nodes.count; i++) {
        struct executable_node *node = &executable->nodes.items[place - 1 + i], old = *node;
        *node = read->nodes.items[i];
        node->is_disabled = old.is_disabled;
        read->nodes.items[i] = old;
    }
    executable->can_split &= fits && read->can_split && read->context == executable->context;
    executable->words.count = 0;
    clear(read);
}

void executables_note(struct session *session, CUgraphExec handle, CUgraph graph)
{
    struct reader reader = new_reader(session);
    add_graph(&reader, graph);
    struct executable *executable = executables_find(handle);
    if (executable) {
        replace_nodes(executable, 1, &reader.read);
        return;
    }
    executable = umt_calloc(1, sizeof *executable);
    *executable = reader.read;
    umt_map_put_pointer(&by_handle, (uintptr_t)handle, executable);
}

/* NULL, and it is never split again, if the node is unknown. */
static struct executable_node *node_to_edit(struct executable *executable, CUgraphNode handle)
{
    size_t place = (uintptr_t)umt_map_pointer(&executable->places, (uintptr_t)handle);
    bool is_known = place && place <= executable->nodes.count;
    executable->can_split &= is_known;
    return is_known ? &executable->nodes.items[place - 1] : NULL;
}

void executables_edited(struct session *session, CUgraphExec handle, CUgraphNode node,
                        const CUgraphNodeParams *now)
{
    struct executable *executable = executables_find(handle);
    const struct executable_node *old = executable ? node_to_edit(executable, node) : NULL;
    if (!old)
        return;
    if (!session->context) {
        executable->can_split = false;
        return;
    }
    struct reader reader = new_reader(session);
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUDA_MEMSET_NODE_PARAMS fill;
    if (now->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        add_kernel(&reader, memcpy(&kernel, &now->kernel, sizeof kernel));
        struct executable_node *edited = reader.read.nodes.items;
        edited->cluster = old->cluster;
        edited->cooperative = old->cooperative;
        /* The cluster's size may have been the old kernel's own. */
        reader.read.can_split &=
            !old->cluster.clusterDim.x || edited->kernel.handle == old->kernel.handle;
    } else if (now->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        add_copy(&reader, &now->memcpy.copyParams);
    else if (now->type == CU_GRAPH_NODE_TYPE_MEMSET)
        add_memset(&reader, memcpy(&fill, &now->memset, sizeof fill));
    else if (now->type == CU_GRAPH_NODE_TYPE_GRAPH)
        add_graph(&reader, now->graph.graph);
    replace_nodes(executable, (size_t)(old - executable->nodes.items) + 1, &reader.read);
}

void executables_enabled(CUgraphExec handle, CUgraphNode node, bool is_enabled)
{
    struct executable *executable = executables_find(handle);
    struct executable_node *found = executable ? node_to_edit(executable, node) : NULL;
    if (!found)
        return;
    found->is_disabled = !is_enabled;
    executable->words.count = 0;
}

void executables_forget(const struct session *session, CUgraphExec handle)
{
    struct executable *executable = executables_find(handle);
    if (!executable)
        return;
    if (executable->split_end)
        session->cu.cuEventDestroy(executable->split_end);
    clear(executable);
    free(executable);
    umt_map_remove(&by_handle, (uintptr_t)handle);
}

void executables_forget_context(CUcontext context)
{
    for (size_t i = 0; i < by_handle.capacity; i++) {
        const struct umt_map_entry *entry = &by_handle.entries[i];
        struct executable *executable = entry->used ? (void *)(uintptr_t)entry->value : NULL;
        if (executable && executable->context == context) {
            executable->can_split = false;
            executable->split_end = NULL;
        }
    }
}

const umt_words *executable_words(struct session *session, struct executable *executable)
{
    if (executable->words.count)
        return &executable->words;
    umt_words all = {0};
    struct umt_map known = {0};
    umt_vec_each (node, &executable->nodes)
        if (node->kernel.parameters && !node->is_disabled)
            umt_launches_words(
                umt_kernels_find(&session->tracker, session->context, node->kernel.handle),
                &node->kernel, &all);
    umt_vec_each (word, &all)
        if (umt_allocations_find(&session->tracker, *word, 1) && !(*umt_map_at(&known, *word))++)
            umt_vec_push(&executable->words, *word);
    umt_map_free(&known);
    umt_vec_free(&all);
    return &executable->words;
}
