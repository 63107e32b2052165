#include "preload/graph_nodes.h"

#include "preload/memory.h"

static void hold(uint64_t address, uint64_t bytes)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    memory_hold(session, address, bytes);
    session_leave(session, CUDA_SUCCESS);
}

/* From the first row of the first plane to the last of the last. */
static uint64_t span(const CUDA_MEMCPY3D *copy, size_t x, size_t y, size_t z, size_t pitch,
                     size_t height)
{
    return ((z + copy->Depth - 1) * height + y + copy->Height - 1) * pitch + x + copy->WidthInBytes;
}

void graph_nodes_hold_copy(const CUDA_MEMCPY3D *copy)
{
    if (!copy || !copy->Depth || !copy->Height)
        return;
    hold(copy->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->srcHost : copy->srcDevice,
         span(copy, copy->srcXInBytes, copy->srcY, copy->srcZ, copy->srcPitch, copy->srcHeight));
    hold(copy->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy->dstHost : copy->dstDevice,
         span(copy, copy->dstXInBytes, copy->dstY, copy->dstZ, copy->dstPitch, copy->dstHeight));
}

void graph_nodes_hold_memset(const CUDA_MEMSET_NODE_PARAMS *memset)
{
    if (memset && memset->height)
        hold(memset->dst,
             (memset->height - 1) * memset->pitch + memset->width * memset->elementSize);
}

void graph_nodes_hold(const CUgraphNodeParams *node)
{
    if (node && node->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        graph_nodes_hold_copy(&node->memcpy.copyParams);
    if (node && node->type == CU_GRAPH_NODE_TYPE_MEMSET) {
        const CUDA_MEMSET_NODE_PARAMS_v2 *set = &node->memset;
        graph_nodes_hold_memset(&(CUDA_MEMSET_NODE_PARAMS){
            set->dst, set->pitch, set->value, set->elementSize, set->width, set->height});
    }
}
