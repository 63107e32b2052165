#include "tests/fake/work.h"

#include <sys/mman.h>

#include "tests/fake/managed.h"
#include "tests/fake/probes.h"

enum { LAUNCH_NS = 2000, DEVICE_BYTES_PER_NS = 1000, LINK_BYTES_PER_NS = 50 };

/* False if the GPU cannot reach some of the range. */
static bool add_sweep_time(uint64_t address, uint64_t bytes, uint64_t *clock_ns)
{
    for (uint64_t end = address + bytes, next; address < end; address = next) {
        const struct fake_range *range = fake_range_at(address);
        if (!range || !range->accessible)
            return false;
        next = UMT_MIN(range->address + range->bytes, end);
        *clock_ns +=
            (next - address) / (range->kind == FAKE_HOST ? LINK_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
    }
    return true;
}

/* A GPU leaves no trace in the CPU's page tables, so write shared memory by another mapping. */
static void add_one(uint64_t address, uint64_t bytes)
{
    uint64_t start = umt_round_down(address, UMT_PAGE_BYTES), skipped = address - start;
    char *other = mremap((void *)start, 0, skipped + bytes, MREMAP_MAYMOVE);
    uint32_t *words = (uint32_t *)(other == MAP_FAILED ? (char *)address : other + skipped);
    for (uint64_t i = 0; i < bytes / sizeof *words; i++)
        words[i]++;
    if (other != MAP_FAILED)
        munmap(other, skipped + bytes);
}

static CUresult run_kernel(const struct CUgraphNode_st *work, uint64_t *clock_ns)
{
    void *parameters[FAKE_MAX_PARAMETERS];
    for (size_t i = 0; i < FAKE_MAX_PARAMETERS; i++)
        parameters[i] = (void *)work->values[i];
    if (fake_probe_kernel(work->kernel.func->name, parameters))
        return CUDA_SUCCESS;
    uint64_t address = *(uint64_t *)parameters[0], bytes = *(uint64_t *)parameters[1];
    enum umt_access_kind kind = *(uint64_t *)parameters[2];
    *clock_ns += LAUNCH_NS;
    if (!add_sweep_time(address, bytes, clock_ns))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    *clock_ns += fake_pager_run(work->kernel.func->name, address, bytes);
    if (kind != UMT_READ)
        add_one(address, bytes);
    if (work->kernel.func->is_instrumented)
        fake_probe_range(parameters[3], address, bytes, kind);
    return CUDA_SUCCESS;
}

CUresult fake_execute(const struct CUgraphNode_st *work, uint64_t *clock_ns)
{
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return run_kernel(work, clock_ns);
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        *clock_ns += work->bytes / LINK_BYTES_PER_NS;
        memmove((void *)work->to, (void *)work->from, work->bytes);
        return CUDA_SUCCESS;
    }
    if (!add_sweep_time(work->to, work->bytes, clock_ns))
        return CUDA_ERROR_INVALID_VALUE;
    memset((void *)work->to, (int)work->from, work->bytes);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    int max_threads;
    struct CUgraphNode_st work = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                                  .kernel = {.func = f,
                                             config->gridDimX,
                                             config->gridDimY,
                                             config->gridDimZ,
                                             config->blockDimX,
                                             config->blockDimY,
                                             config->blockDimZ,
                                             config->sharedMemBytes}};
    (void)cuFuncGetAttribute(&max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, f);
    if (config->blockDimX * config->blockDimY * config->blockDimZ > (unsigned)max_threads)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (extra || !config->gridDimX || config->sharedMemBytes > (unsigned)f->shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0, bytes; (bytes = fake_parameter_bytes(f, i)); i++)
        memcpy(work.values[i], kernelParams[i], bytes);
    return fake_submit(config->hStream, &work);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    CUlaunchConfig config = {gridDimX,  gridDimY,  gridDimZ,       blockDimX,
                             blockDimY, blockDimZ, sharedMemBytes, .hStream = hStream};
    return cuLaunchKernelEx(&config, f, kernelParams, extra);
}

__attribute__((visibility("default"),
               alias("cuLaunchKernel"))) __typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return fake_submit(hStream, &(struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                                                         .to = dst,
                                                         .from = src,
                                                         .bytes = ByteCount});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    return cuMemcpyAsync(dstDevice, (uintptr_t)srcHost, ByteCount, hStream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    CUresult result = fake_forbid_in_capture("a blocking copy", true);
    return result ? result : cuMemcpyHtoDAsync(dstDevice, srcHost, ByteCount, NULL);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return cuMemcpyHtoD((uintptr_t)dstHost, (const void *)srcDevice, ByteCount);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return fake_submit(
        hStream, &(struct CUgraphNode_st){
                     .type = CU_GRAPH_NODE_TYPE_MEMSET, .to = dstDevice, .from = uc, .bytes = N});
}
