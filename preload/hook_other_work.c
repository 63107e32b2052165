/* The other calls that give the GPU work on memory, or make the driver look an address up. umtune
 * has no interest in their arguments; they only pass the gate. */
#include "preload/gate.h"
#include "preload/hooks.h"

/* All their arguments are integers or pointers, and a callee ignores those that it does not take.
 */
#define WORDS (uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f)
#define ARGUMENTS (a, b, c, d, e, f)

#define THROUGH_GATE(leave)               \
    {                                     \
        gate_enter();                     \
        CUresult result = real ARGUMENTS; \
        leave();                          \
        return result;                    \
    }

#define GATED(id, name, suffix, since) \
    HOOK(id, name, suffix, since, WORDS, ARGUMENTS) THROUGH_GATE(gate_leave)
#define GATED_IN_STREAM(id, name, suffix, variant, since) \
    STREAM_HOOK(id, name, suffix, variant, since, WORDS, ARGUMENTS) THROUGH_GATE(gate_leave)
/* For a call that submits nothing. */
#define LOOKS_UP(id, name, suffix, since) \
    HOOK(id, name, suffix, since, WORDS, ARGUMENTS) THROUGH_GATE(gate_step_out)

GATED_IN_STREAM(write_32, "cuStreamWriteValue32", "", "_ptsz", 8000)
GATED_IN_STREAM(write_32_v2, "cuStreamWriteValue32", "_v2", "_ptsz", 11070)
GATED_IN_STREAM(write_64, "cuStreamWriteValue64", "", "_ptsz", 9000)
GATED_IN_STREAM(write_64_v2, "cuStreamWriteValue64", "_v2", "_ptsz", 11070)
GATED_IN_STREAM(wait_32, "cuStreamWaitValue32", "", "_ptsz", 8000)
GATED_IN_STREAM(wait_32_v2, "cuStreamWaitValue32", "_v2", "_ptsz", 11070)
GATED_IN_STREAM(wait_64, "cuStreamWaitValue64", "", "_ptsz", 9000)
GATED_IN_STREAM(wait_64_v2, "cuStreamWaitValue64", "_v2", "_ptsz", 11070)
GATED_IN_STREAM(memory_operations, "cuStreamBatchMemOp", "", "_ptsz", 8000)
GATED_IN_STREAM(memory_operations_v2, "cuStreamBatchMemOp", "_v2", "_ptsz", 11070)

GATED_IN_STREAM(to_array, "cuMemcpyDtoA", "_v2", "_ptds", 3020)
GATED_IN_STREAM(from_array, "cuMemcpyAtoD", "_v2", "_ptds", 3020)
GATED_IN_STREAM(batch_of_planes, "cuMemcpy3DBatchAsync", "", "_ptsz", 12080)
GATED_IN_STREAM(batch_of_planes_v2, "cuMemcpy3DBatchAsync", "_v2", "_ptsz", 13000)
GATED_IN_STREAM(planes_with_attributes, "cuMemcpy3DWithAttributesAsync", "", "_ptsz", 13020)
GATED_IN_STREAM(fabric_copies, "cuFabricCpyBatchAsync", "", "_ptsz", 13050)
GATED_IN_STREAM(decompress, "cuMemBatchDecompressAsync", "", "_ptsz", 12060)
GATED_IN_STREAM(upload_graph, "cuGraphUpload", "", "_ptsz", 11010)

GATED(old_launch, "cuLaunch", "", 2000)
GATED(old_grid_launch, "cuLaunchGrid", "", 2000)
GATED(old_grid_launch_async, "cuLaunchGridAsync", "", 2000)
GATED(multi_device_launch, "cuLaunchCooperativeKernelMultiDevice", "", 9000)

LOOKS_UP(texture, "cuTexObjectCreate", "", 5000)
LOOKS_UP(texture_address, "cuTexRefSetAddress", "_v2", 3020)
LOOKS_UP(texture_rows, "cuTexRefSetAddress2D", "_v3", 4010)
LOOKS_UP(get_access, "cuMemGetAccess", "", 10020)
LOOKS_UP(get_location, "cuMemGetLocationInfo", "", 13040)
LOOKS_UP(add_copy, "cuGraphAddMemcpyNode", "", 10000)
LOOKS_UP(add_memset, "cuGraphAddMemsetNode", "", 10000)
LOOKS_UP(add_operations, "cuGraphAddBatchMemOpNode", "", 11070)
LOOKS_UP(add_child, "cuGraphAddChildGraphNode", "", 10000)
LOOKS_UP(clone_graph, "cuGraphClone", "", 10000)
LOOKS_UP(set_copy, "cuGraphMemcpyNodeSetParams", "", 10000)
LOOKS_UP(set_memset, "cuGraphMemsetNodeSetParams", "", 10000)
LOOKS_UP(set_operations, "cuGraphBatchMemOpNodeSetParams", "", 11070)
LOOKS_UP(edit_operations, "cuGraphExecBatchMemOpNodeSetParams", "", 11070)
LOOKS_UP(set_node, "cuGraphNodeSetParams", "", 12020)
LOOKS_UP(set_node_v2, "cuGraphNodeSetParams", "_v2", 13040)
