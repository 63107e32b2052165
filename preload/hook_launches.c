/* Hooks on the three forms of a kernel launch. */
#include "preload/hooks.h"
#include "preload/work.h"

#define SHAPE_PARAMETERS                                                                   \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, \
        unsigned block_z, unsigned shared_bytes
#define SHAPE_ARGUMENTS grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes
#define SHAPE_OF(config)                                                         \
    (config).gridDimX, (config).gridDimY, (config).gridDimZ, (config).blockDimX, \
        (config).blockDimY, (config).blockDimZ, (config).sharedMemBytes

static CUresult launch_plain(const struct umt_launch_call *call)
{
    __typeof__(cuLaunchKernel) *launch = call->driver_function;
    return launch(call->handle, SHAPE_OF(call->config), call->config.hStream, call->parameters,
                  call->extra);
}

STREAM_HOOK(launch, "cuLaunchKernel", "", "_ptsz", 4000,
            (CUfunction handle, SHAPE_PARAMETERS, CUstream stream, void **parameters, void **extra),
            (handle, SHAPE_ARGUMENTS, stream, parameters, extra))
{
    CUlaunchConfig config = {SHAPE_ARGUMENTS, .hStream = explicit_stream(stream, per_thread)};
    return work_launch(&(struct umt_launch_call){config, handle, parameters, extra, launch_plain,
                                                 .driver_function = real});
}

static CUresult launch_cooperative(const struct umt_launch_call *call)
{
    __typeof__(cuLaunchCooperativeKernel) *launch = call->driver_function;
    return launch(call->handle, SHAPE_OF(call->config), call->config.hStream, call->parameters);
}

STREAM_HOOK(cooperative_launch, "cuLaunchCooperativeKernel", "", "_ptsz", 9000,
            (CUfunction handle, SHAPE_PARAMETERS, CUstream stream, void **parameters),
            (handle, SHAPE_ARGUMENTS, stream, parameters))
{
    CUlaunchConfig config = {SHAPE_ARGUMENTS, .hStream = explicit_stream(stream, per_thread)};
    return work_launch(&(struct umt_launch_call){config, handle, parameters, NULL,
                                                 launch_cooperative, .driver_function = real});
}

static CUresult launch_configured(const struct umt_launch_call *call)
{
    __typeof__(cuLaunchKernelEx) *launch = call->driver_function;
    return launch(&call->config, call->handle, call->parameters, call->extra);
}

STREAM_HOOK(configured_launch, "cuLaunchKernelEx", "", "_ptsz", 11060,
            (const CUlaunchConfig *given, CUfunction handle, void **parameters, void **extra),
            (given, handle, parameters, extra))
{
    if (!given)
        return real(given, handle, parameters, extra);
    CUlaunchConfig config = *given;
    config.hStream = explicit_stream(config.hStream, per_thread);
    return work_launch(&(struct umt_launch_call){config, handle, parameters, extra,
                                                 launch_configured, .driver_function = real});
}
