/* Contexts. One that ends takes its streams, events and plain memory with it, but neither mapped
 * nor stream-ordered memory. */
#include "tests/fake/memory.h"
#include "tests/fake/queue.h"

enum { MAX_CONTEXT_DEPTH = 16 };

static struct CUctx_st primaries[FAKE_MAX_GPUS];
static _Thread_local CUcontext stack[MAX_CONTEXT_DEPTH];
static _Thread_local int depth;

static void activate(CUcontext context, CUdevice device)
{
    context->device = device;
    context->id = fake_new_id();
    context->error = CUDA_SUCCESS;
    context->legacy = fake_new_stream(context, CU_STREAM_DEFAULT);
}

static void deactivate(CUcontext context)
{
    if (!context->id)
        return;
    (void)fake_wait_for_context(context);
    fake_end_streams(context);
    fake_free_context_memory(context);
    context->id = 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    *pctx = &primaries[dev];
    if (!(*pctx)->id)
        activate(*pctx, dev);
    (*pctx)->references++;
    return CUDA_SUCCESS;
}

/* It releases nothing, and the context is of no use until it is retained again. */
CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    deactivate(&primaries[dev]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    if (!primaries[dev].references)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primaries[dev].references == 0)
        deactivate(&primaries[dev]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    FAKE_LOCKED;
    FAKE_TRY(fake_check_device(dev));
    *flags = 0;
    *active = primaries[dev].id != 0;
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(create_context, "cuCtxCreate_v2", CUcontext *context, unsigned flags, CUdevice device)
{
    FAKE_LOCKED;
    (void)flags;
    FAKE_TRY(fake_check_device(device));
    *context = fake_keep(sizeof **context);
    activate(*context, device);
    return cuCtxPushCurrent(*context);
}

FAKE_SYMBOL(create_context_v4, "cuCtxCreate_v4", CUcontext *context, void *parameters,
            unsigned flags, CUdevice device)
{
    (void)parameters;
    return create_context(context, flags, device);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    FAKE_LOCKED;
    if (!ctx || !ctx->id || ctx == &primaries[ctx->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    deactivate(ctx);
    return stack[depth] == ctx ? cuCtxPopCurrent(NULL) : CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *phCtx, CUdevResourceDesc desc, CUdevice dev, unsigned flags)
{
    (void)desc, (void)flags;
    CUcontext green = fake_keep(sizeof *green);
    *green = (struct CUctx_st){dev, .id = fake_new_id()};
    *phCtx = (CUgreenCtx)green;
    return cuDevicePrimaryCtxRetain(&green->primary, dev);
}

CUresult cuCtxFromGreenCtx(CUcontext *pContext, CUgreenCtx hCtx)
{
    *pContext = (CUcontext)hCtx;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx hCtx)
{
    FAKE_LOCKED;
    CUcontext green = (CUcontext)hCtx;
    green->id = 0;
    return cuDevicePrimaryCtxRelease(green->device);
}

static CUcontext current(void)
{
    CUcontext top = stack[depth];
    return top && top->id && top->primary ? top->primary : top;
}

CUcontext fake_context(void)
{
    FAKE_LOCKED;
    return current() && current()->id ? current() : NULL;
}

static CUresult check_active(CUcontext context)
{
    return !context      ? CUDA_ERROR_INVALID_CONTEXT
           : context->id ? CUDA_SUCCESS
                         : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult fake_check_context(CUcontext context)
{
    FAKE_TRY(check_active(context));
    return context->error;
}

CUresult fake_check_current(void)
{
    return fake_check_context(current());
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    *pctx = stack[depth];
    return fake_check_device(0);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    stack[depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    if (!ctx || depth + 1 == MAX_CONTEXT_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    if (ctx->primary && !ctx->id) {
        fake_log("rejected: a green context that was destroyed");
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    }
    stack[++depth] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    if (!stack[depth] && !depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        *pctx = stack[depth];
    stack[depth] = NULL;
    depth -= depth > 0;
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(get_device, "cuCtxGetDevice_v2", CUdevice *device, CUcontext context)
{
    FAKE_LOCKED;
    context = context ? context : stack[depth];
    FAKE_TRY(check_active(context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return get_device(device, NULL);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    FAKE_LOCKED;
    ctx = ctx ? ctx : stack[depth];
    FAKE_TRY(check_active(ctx));
    *ctxId = ctx->id;
    return CUDA_SUCCESS;
}

FAKE_SYMBOL(synchronize, "cuCtxSynchronize_v2", CUcontext context)
{
    FAKE_LOCKED;
    fake_log("cuCtxSynchronize");
    context = context ? context : current();
    FAKE_TRY(fake_check_context(context));
    FAKE_TRY(fake_forbid_any_capture(context, "cuCtxSynchronize"));
    CUresult result = fake_wait_for_context(context);
    fake_trim_pools();
    return result;
}

CUresult cuCtxSynchronize(void)
{
    return synchronize(NULL);
}
