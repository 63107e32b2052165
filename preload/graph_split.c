#include "preload/graph_split.h"

#include <stdatomic.h>

#include "preload/executables.h"
#include "preload/gate.h"
#include "preload/uses.h"
#include "preload/work.h"

/* Fewer than a stream's queue holds, so that no launch blocks while other threads are held. */
enum { NODES_PER_WAIT = 128 };

static atomic_bool is_forbidden;

void graph_split_forbid(void)
{
    is_forbidden = true;
}

static bool is_worth_splitting(struct session *session, const struct device *device,
                               const struct umt_launch_call *call, struct executable *executable)
{
    use_list uses = {0};
    uses_of_pointers(session, device->ordinal,
                     &(struct umt_policy_launch){.key = (uintptr_t)call->graph},
                     executable_words(session, executable), &uses);
    bool wants = umt_policy_wants_split(device->heap->policy, uses.items, uses.count);
    umt_vec_free(&uses);
    return wants;
}

/* A graph keeps the limit that a kernel had, but the program may have lowered it since. */
static bool shared_memory_fits(struct session *session, const struct executable *executable)
{
    umt_vec_each (node, &executable->nodes) {
        int limit = 0, wanted = (int)node->kernel.config.sharedMemBytes;
        if (wanted)
            session->cu.cuFuncGetAttribute(
                &limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                umt_kernels_find(&session->tracker, session->context, node->kernel.handle)
                    ->function);
        if (wanted > limit)
            return false;
    }
    return true;
}

static bool should_split(struct session *session, const struct umt_launch_call *call,
                         struct executable *executable)
{
    const struct device *device = session_find_device(session, session->context->device);
    CUcontext context = NULL;
    return executable->can_split && executable->nodes.count > 1 && !is_forbidden && device &&
           umt_policy_wants_launches(device->heap->policy) && !session->tracker.probes &&
           !session->captures.count && executable->context == session->context->handle &&
           session->cu.cuStreamGetCtx(call->config.hStream, &context) == CUDA_SUCCESS &&
           context == executable->context &&
           is_worth_splitting(session, device, call, executable) &&
           shared_memory_fits(session, executable);
}

static CUresult launch_configured(const struct umt_launch_call *call)
{
    const struct umt_driver *cu = call->driver_function;
    return cu->cuLaunchKernelEx(&call->config, call->handle, call->parameters, NULL);
}

static CUresult submit_kernel(struct umt_driver *cu, const struct executable_node *node,
                              CUstream stream)
{
    CUlaunchAttribute attributes[2];
    struct umt_launch_call call = node->kernel;
    if (node->cluster.clusterDim.x)
        attributes[call.config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value = node->cluster};
    if (node->cooperative.cooperative)
        attributes[call.config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = node->cooperative};
    call.config.attrs = attributes;
    call.config.hStream = stream;
    call.launch = launch_configured;
    call.driver_function = cu;
    return work_launch(&call);
}

static CUresult submit(struct umt_driver *cu, const struct executable_node *node, CUstream stream)
{
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return submit_kernel(cu, node, stream);
    CUdeviceptr to = node->destination;
    CUresult result;
    gate_enter();
    if (node->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        result = cu->cuMemcpyAsync(to, node->source, node->count, stream);
    else if (node->element_bytes == sizeof(uint32_t))
        result = cu->cuMemsetD32Async(to, node->value, node->count, stream);
    else if (node->element_bytes == sizeof(uint16_t))
        result = cu->cuMemsetD16Async(to, (uint16_t)node->value, node->count, stream);
    else
        result = cu->cuMemsetD8Async(to, (uint8_t)node->value, node->count, stream);
    gate_leave();
    return result;
}

/* Opens the gate. If the nodes do not end, they may need another thread, so it does that early. */
static CUresult submit_nodes(struct umt_driver *cu, const struct executable *executable,
                             CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    bool is_closed = true;
    for (size_t i = 0; i < executable->nodes.count && result == CUDA_SUCCESS; i++) {
        if (is_closed && (i + 1) % NODES_PER_WAIT == 0) {
            is_closed = work_close_gate();
            gate_open(); /* undoes this closing, or else the first */
        }
        if (!executable->nodes.items[i].is_disabled)
            result = submit(cu, &executable->nodes.items[i], stream);
    }
    if (result == CUDA_SUCCESS)
        result = cu->cuEventRecord(executable->split_end, stream);
    if (is_closed)
        gate_open();
    return result;
}

CUresult graph_split_launch(const struct umt_launch_call *call)
{
    struct session *session = session_enter_for_launch();
    if (!session)
        return work_launch(call);
    struct umt_driver *cu = &session->cu;
    CUstream stream = call->config.hStream;
    struct executable *executable = executables_find(call->graph);
    bool splits = executable && should_split(session, call, executable) &&
                  (executable->split_end ||
                   !cu->cuEventCreate(&executable->split_end, CU_EVENT_DISABLE_TIMING));
    CUevent earlier = executable ? executable->split_end : NULL;
    session_leave(session, CUDA_SUCCESS);
    if (splits && work_close_gate())
        return submit_nodes(cu, executable, stream);
    /* One executable's launches run in turn, whatever their streams. */
    if (earlier && umt_stream_is_live(cu, stream))
        cu->cuStreamWaitEvent(stream, earlier, 0);
    return work_launch(call);
}
