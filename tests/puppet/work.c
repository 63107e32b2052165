/* Modules, launches, streams and graphs. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "include/umtune.h"
#include "recording/events.h"
#include "support/file.h"
#include "tests/puppet/puppet.h"

enum { MAX_KERNELS = 64, BLOCK_THREADS = 256 };

/* The fake runs no PTX, but umtune has to find something to probe, and all parameters reach it. */
#define KERNEL_PTX                                                                      \
    ".version 8.0\n.target sm_75\n.address_size 64\n"                                   \
    ".visible .entry %s(.param .u64 address, .param .u64 bytes, .param .u64 kind)\n{\n" \
    ".reg .b64 a, b, k;\nld.param.u64 a, [address];\nld.param.u64 b, [bytes];\n"        \
    "ld.param.u64 k, [kind];\nmad.lo.u64 a, b, k, a;\nst.global.u64 [a], b;\nret;\n}\n"

_Thread_local CUstream stream;
static _Thread_local CUgraph captured;
static _Thread_local CUgraphExec graph;
static _Thread_local struct kernel {
    char name[64];
    CUcontext context;
    CUlibrary library;
    CUfunction function;
} kernels[MAX_KERNELS];

static struct kernel *kernel_named(const char *name)
{
    CUcontext context = NULL;
    cuCtxGetCurrent(&context);
    struct kernel *kernel = kernels;
    while (*kernel->name && (strcmp(kernel->name, name) != 0 || kernel->context != context))
        kernel++;
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    kernel->context = context;
    return kernel;
}

static CUresult load_library(struct kernel *kernel, const char *image)
{
    TRY(DRIVER(cuLibraryLoadData)(&kernel->library, image, NULL, NULL, 0, NULL, NULL, 0));
    return cuLibraryGetKernel((CUkernel *)&kernel->function, kernel->library, kernel->name);
}

static CUresult load_usual(struct kernel *kernel)
{
    char ptx[512];
    snprintf(ptx, sizeof ptx, KERNEL_PTX, kernel->name);
    return load_library(kernel, ptx);
}

static CUresult unload(char **words)
{
    struct kernel *kernel = kernel_named(words[0]);
    kernel->function = NULL;
    return DRIVER(cuLibraryUnload)(kernel->library);
}

static CUresult load(char **words)
{
    struct kernel *kernel = kernel_named(words[0]);
    if (!words[1])
        return load_usual(kernel);
    struct umt_text image = {0};
    if (!umt_file_read(words[2], UINT32_MAX, &image, NULL))
        abort();
    CUmodule module = NULL;
    CUresult result = strcmp(words[1], "library") == 0 ? load_library(kernel, image.chars)
                      : strcmp(words[1], "file") == 0
                          ? DRIVER(cuModuleLoad)(&module, words[2])
                          : DRIVER(cuModuleLoadData)(&module, image.chars);
    umt_text_free(&image);
    return result || !module ? result
                             : cuModuleGetFunction(&kernel->function, module, kernel->name);
}

CUresult launch_kernel(const char *name, uint64_t address, uint64_t bytes, uint64_t kind)
{
    struct kernel *kernel = kernel_named(name);
    if (!kernel->function)
        TRY(load_usual(kernel));
    unsigned blocks = bytes / sizeof(uint32_t) / BLOCK_THREADS + 1;
    return DRIVER(cuLaunchKernel)(kernel->function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                                  (void *[]){&address, &bytes, &kind}, NULL);
}

static CUresult launch(char **words, uint64_t kind)
{
    struct buffer part = part_of(words + 1);
    return launch_kernel(words[0], part.address, part.bytes, kind);
}

static CUresult launch_indirectly(char **words)
{
    struct buffer part = part_of(words + 1);
    CUdeviceptr holder = buffer_named(words[0])->address;
    TRY(DRIVER(cuMemcpyHtoDAsync)(holder, &part.address, sizeof part.address, stream));
    return launch_kernel("follow_pointer", holder, part.bytes, UMT_WRITE);
}

static CUresult launch_before_telling(char **words)
{
    return launch_kernel("follow_pointer", buffer_named(words[0])->address, size_or(words[1], 0),
                         UMT_WRITE);
}

static CUresult tell(char **words)
{
    *(CUdeviceptr *)buffer_named(words[0])->address = buffer_named(words[1])->address;
    return CUDA_SUCCESS;
}

static CUresult launch_reads(char **words)
{
    return launch(words, UMT_READ);
}

static CUresult launch_writes(char **words)
{
    return launch(words, UMT_WRITE);
}

static CUresult launch_atomics(char **words)
{
    return launch(words, UMT_ATOMIC);
}

static CUresult new_stream(char **words)
{
    (void)words;
    return cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
}

static CUresult begin_capture(char **words)
{
    CUresult result = has_word(words, "again") ? CUDA_SUCCESS : new_stream(words);
    return result ? result : DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static CUresult instantiate(char **words)
{
    (void)words;
    CUresult result = DRIVER(cuStreamEndCapture)(stream, &captured);
    return result ? result : DRIVER(cuGraphInstantiateWithFlags)(&graph, captured, 0);
}

/* A graph whose one memset is in the body of a conditional node. */
static CUresult instantiate_conditional(char **words)
{
    struct buffer part = part_of(words + 1);
    CUgraphNode node;
    CUgraphNodeParams condition = {CU_GRAPH_NODE_TYPE_CONDITIONAL, .conditional.size = 1};
    const CUDA_MEMSET_NODE_PARAMS fill = {
        part.address, 0, size_or(words[0], 0), sizeof(uint32_t), part.bytes / sizeof(uint32_t), 1};
    TRY(cuCtxGetCurrent(&condition.conditional.ctx));
    TRY(cuGraphCreate(&captured, 0));
    TRY(BY_NAME("cuGraphAddNode_v2", CUgraphNode *, CUgraph, void *, void *, size_t,
                void *)(&node, captured, NULL, NULL, 0, &condition));
    TRY(cuGraphAddMemsetNode(&node, *condition.conditional.phGraph_out, NULL, 0, &fill,
                             condition.conditional.ctx));
    return DRIVER(cuGraphInstantiateWithFlags)(&graph, captured, 0);
}

static CUresult add_allocation_node(char **words)
{
    struct buffer *buffer = declare(words);
    CUDA_MEM_ALLOC_NODE_PARAMS wanted = {
        {CU_MEM_ALLOCATION_TYPE_PINNED, .location.type = CU_MEM_LOCATION_TYPE_DEVICE},
        .bytesize = buffer->bytes};
    CUgraphNode node;
    TRY(cuGraphCreate(&captured, 0));
    TRY(DRIVER(cuGraphAddMemAllocNode)(&node, captured, NULL, 0, &wanted));
    buffer->address = wanted.dptr;
    return DRIVER(cuGraphInstantiateWithFlags)(&graph, captured, 0);
}

static CUresult destroy_graph(char **words)
{
    (void)words;
    return DRIVER(cuGraphExecDestroy)(graph);
}

static CUresult replay(char **words)
{
    (void)words;
    return DRIVER(cuGraphLaunch)(graph, stream);
}

static CUresult redirect_last_node(char **words)
{
    CUgraphNode nodes[MAX_KERNELS];
    size_t count = MAX_KERNELS;
    CUDA_KERNEL_NODE_PARAMS call;
    const char *name;
    if (cuGraphGetNodes(captured, nodes, &count) ||
        cuGraphKernelNodeGetParams(nodes[count - 1], &call) ||
        cuKernelGetName(&name, (CUkernel)call.func))
        return CUDA_ERROR_INVALID_VALUE;
    printf("node %zu is %s\n", count, name);
    call.kernelParams =
        (void *[]){&buffer_named(words[0])->address, call.kernelParams[1], call.kernelParams[2]};
    return DRIVER(cuGraphExecKernelNodeSetParams)(graph, nodes[count - 1], &call);
}

static CUgraphNode node_at(const char *position)
{
    CUgraphNode nodes[MAX_KERNELS] = {0};
    size_t count = MAX_KERNELS;
    return cuGraphGetNodes(captured, nodes, &count) ? NULL : nodes[size_or(position, 0)];
}

static CUresult redirect_fill(char **words)
{
    CUDA_MEMSET_NODE_PARAMS fill;
    CUcontext context;
    TRY(cuCtxGetCurrent(&context));
    TRY(cuGraphMemsetNodeGetParams(node_at(words[0]), &fill));
    fill.dst = buffer_named(words[1])->address;
    return DRIVER(cuGraphExecMemsetNodeSetParams)(graph, node_at(words[0]), &fill, context);
}

static CUresult redirect_copy(char **words)
{
    CUDA_MEMCPY3D copy;
    CUcontext context;
    TRY(cuCtxGetCurrent(&context));
    TRY(cuGraphMemcpyNodeGetParams(node_at(words[0]), &copy));
    copy.dstDevice = buffer_named(words[1])->address;
    return DRIVER(cuGraphExecMemcpyNodeSetParams)(graph, node_at(words[0]), &copy, context);
}

static CUresult enable_node(char **words)
{
    return DRIVER(cuGraphNodeSetEnabled)(graph, node_at(words[0]), size_or(words[1], 1));
}

static CUresult mark_phase(char **words)
{
    if (words[0])
        umtune_phase_begin(words[0]);
    else
        umtune_phase_end();
    return CUDA_SUCCESS;
}

static CUresult reset(char **words)
{
    (void)words;
    memset(kernels, 0, sizeof kernels);
    stream = NULL;
    CUresult result = DRIVER(cuDevicePrimaryCtxReset)(0);
    return result ? result : use_device(0);
}

const struct verb work_verbs[] = {
    {"read", launch_reads}, /* KERNEL NAME [OFFSET [BYTES]], as the next two */
    {"write", launch_writes},
    {"atomic", launch_atomics},
    {"write-through", launch_indirectly}, /* HOLDER NAME [OFFSET [BYTES]]: only HOLDER is passed */
    {"load", load},     /* KERNEL [library|module|file PATH]: in place of the usual PTX */
    {"unload", unload}, /* KERNEL: its library */
    {"write-as-told", launch_before_telling}, /* HOLDER BYTES: at the address that it finds there */
    {"tell", tell}, /* HOLDER NAME: the CPU stores NAME's address in HOLDER */
    {"stream", new_stream},
    {"capture", begin_capture}, /* [again]: in the same stream */
    {"instantiate", instantiate},
    {"instantiate-if", instantiate_conditional}, /* WORD NAME [OFFSET [BYTES]]: as "fill" */
    {"alloc-in-graph", add_allocation_node},     /* NAME SIZE */
    {"graph-destroy", destroy_graph},
    {"replay", replay},
    {"redirect", redirect_last_node}, /* NAME: for the replays that follow */
    {"redirect-fill", redirect_fill}, /* POSITION NAME, as the next */
    {"redirect-copy", redirect_copy},
    {"enable", enable_node}, /* POSITION 0|1 */
    {"phase", mark_phase},   /* [NAME]: begins one, or ends the latest */
    {"reset", reset},
    {0},
};
