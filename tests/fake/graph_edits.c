/* Edits of an executable graph's copies and memsets, and the disabling of its nodes. */
#include "tests/fake/graphs.h"

static CUgraphNode copy_in(CUgraphExec executable, CUgraphNode node)
{
    umt_vec_each (copy, &((CUgraph)executable)->nodes)
        if ((*copy)->source == node)
            return *copy;
    return NULL;
}

static CUresult replace_work(CUgraphExec executable, CUgraphNode node, CUgraphNode like)
{
    CUgraphNode copy = copy_in(executable, node);
    CUresult result =
        copy && copy->work.run == like->work.run ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS)
        copy->work = like->work;
    (void)cuGraphDestroy(like->graph);
    return result;
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    CUgraph scratch;
    CUgraphNode like;
    FAKE_TRY(cuGraphCreate(&scratch, 0));
    FAKE_TRY(cuGraphAddMemsetNode(&like, scratch, NULL, 0, memsetParams, ctx));
    return replace_work(hGraphExec, hNode, like);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    CUgraph scratch;
    CUgraphNode like;
    FAKE_TRY(cuGraphCreate(&scratch, 0));
    FAKE_TRY(cuGraphAddMemcpyNode(&like, scratch, NULL, 0, copyParams, ctx));
    return replace_work(hGraphExec, hNode, like);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled)
{
    CUgraphNode copy = copy_in(hGraphExec, hNode);
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;
    copy->is_disabled = !isEnabled;
    return CUDA_SUCCESS;
}
