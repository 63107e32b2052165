/* Launches: their parameters, their time, and what their probes are told. */
#include "tests/fake/graphs.h"
#include "tests/fake/managed.h"
#include "tests/fake/probes.h"
#include "tracker/drain.h"

enum { LAUNCH_NS = 2000 };

struct pass {
    uint64_t address, bytes;
    enum umt_access_kind kind;
};

/* Of the running kernel, if it is instrumented. Only one thread runs those. */
static UMT_VEC(struct pass) passes;

struct fake_layout fake_layout_of(CUfunction function)
{
    struct fake_layout layout = {0};
    memcpy(layout.sizes, fake_kernel_of(function)->parameter_bytes, sizeof layout.sizes);
    while (layout.sizes[layout.count])
        layout.count++;
    if (function->is_instrumented)
        layout.sizes[layout.count++] = sizeof(struct umt_probe_args);
    for (size_t i = 0; i < layout.count; i++) {
        layout.offsets[i] =
            umt_round_up(layout.bytes, UMT_MIN(layout.sizes[i] & -layout.sizes[i], 8));
        layout.bytes = layout.offsets[i] + layout.sizes[i];
    }
    return layout;
}

void fake_point_to_parameters(const struct fake_work *work, void *parameters[FAKE_MAX_PARAMETERS])
{
    struct fake_layout layout = fake_layout_of(work->kernel.func);
    for (size_t i = 0; i < layout.count; i++)
        parameters[i] = (char *)work->data + layout.offsets[i];
}

void fake_sweep(uint64_t address, uint64_t bytes, unsigned kind)
{
    struct fake_work *work = fake_running();
    work->clock_ns += fake_pass_ns(address, bytes, kind == UMT_READ ? FAKE_READ : FAKE_WRITE);
    work->clock_ns += fake_pager_run(work->name, address, bytes);
    if (work->kernel.func->is_instrumented)
        umt_vec_push(&passes, (struct pass){address, bytes, kind});
}

void *fake_touch(uint64_t address, uint64_t bytes, enum fake_use use)
{
    fake_sweep(address, bytes, use == FAKE_READ ? UMT_READ : UMT_WRITE);
    return fake_reach(address, bytes, use);
}

uint64_t fake_resident_ns(void)
{
    return umt_monotonic_ns() - fake_running()->first_run_ns;
}

__attribute__((constructor)) static void share_the_lock_with_probes(void)
{
    fake_probe_pause = fake_yield;
}

static bool run_kernel(struct fake_work *work)
{
    CUfunction function = work->kernel.func;
    void *parameters[FAKE_MAX_PARAMETERS];
    fake_point_to_parameters(work, parameters);
    if (function->is_instrumented)
        passes.count = 0;
    bool is_done = fake_kernel_of(function)->run(parameters);
    if (function->is_instrumented)
        umt_vec_each (pass, &passes)
            fake_probe_range(parameters[fake_layout_of(function).count - 1], pass->address,
                             pass->bytes, pass->kind);
    if (is_done && strcmp(function->name, UMT_DRAIN_KERNEL) != 0)
        work->clock_ns += LAUNCH_NS;
    return is_done;
}

static CUresult take_buffer(void **extra, size_t wanted, char *values)
{
    const void *buffer = NULL;
    size_t bytes = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            bytes = *(size_t *)extra[1];
    }
    if (!buffer || bytes < wanted)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(values, buffer, wanted);
    return CUDA_SUCCESS;
}

CUresult fake_describe_launch(struct fake_work *work, const CUDA_KERNEL_NODE_PARAMS *launch,
                              char values[FAKE_MAX_PARAMETER_BYTES])
{
    CUfunction function = launch->func;
    struct fake_layout layout = fake_layout_of(function);
    *work = (struct fake_work){run_kernel, function->name, .kernel = *launch, .data = values,
                               .data_bytes = layout.bytes};
    work->kernel.extra = NULL;
    /* Probes and the drain wait for the thread that reads their results. */
    work->may_block = function->is_instrumented || strcmp(function->name, UMT_DRAIN_KERNEL) == 0;
    if (launch->extra)
        return launch->kernelParams ? CUDA_ERROR_INVALID_VALUE
                                    : take_buffer(launch->extra, layout.bytes, values);
    if (layout.count && !launch->kernelParams)
        return CUDA_ERROR_INVALID_VALUE;
    memset(values, 0, layout.bytes);
    for (size_t i = 0; i < layout.count; i++)
        memcpy(values + layout.offsets[i], launch->kernelParams[i], layout.sizes[i]);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    FAKE_LOCKED;
    int max_threads;
    (void)cuFuncGetAttribute(&max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, f);
    if (blockDimX * blockDimY * blockDimZ > (unsigned)max_threads)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (!gridDimX || sharedMemBytes > (unsigned)f->shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_KERNEL_NODE_PARAMS launch = {
        f,         gridDimX,  gridDimY,       gridDimZ,     blockDimX,
        blockDimY, blockDimZ, sharedMemBytes, kernelParams, .extra = extra};
    struct fake_work work;
    char values[FAKE_MAX_PARAMETER_BYTES];
    FAKE_TRY(fake_describe_launch(&work, &launch, values));
    FAKE_TRY(fake_wait_for_room(hStream));
    return fake_submit(hStream, &work);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    return cuLaunchKernel(f, config->gridDimX, config->gridDimY, config->gridDimZ,
                          config->blockDimX, config->blockDimY, config->blockDimZ,
                          config->sharedMemBytes, config->hStream, kernelParams, extra);
}
