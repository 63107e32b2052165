#include "tracker/compiler.h"

#include "tracker/assembler.h"

static bool has_context(const struct umt_driver *cu)
{
    CUdevice device;
    return cu->cuCtxGetDevice(&device) == CUDA_SUCCESS;
}

/* A library is compiled lazily, and a failure found later would be the program's. */
static CUresult load_now(const struct umt_driver *cu, struct umt_loader *loader, const void *image)
{
    CUresult result = loader->load(loader, image);
    if (result != CUDA_SUCCESS || !loader->is_library || !has_context(cu))
        return result;
    CUmodule module;
    result = cu->cuLibraryGetModule(&module, loader->handle);
    if (result != CUDA_SUCCESS)
        cu->cuLibraryUnload(loader->handle);
    return result;
}

static bool lacks_compiler(CUresult result)
{
    return result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND ||
           result == CUDA_ERROR_JIT_COMPILATION_DISABLED;
}

bool umt_compile_and_load(const struct umt_tracker *tracker, struct umt_loader *loader,
                          const char *ptx, const char *options, struct umt_error *err)
{
    const struct umt_driver *cu = tracker->cu;
    const bool has_options = options && *options;
    CUresult result = CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
    /* The driver takes few of the assembler's options, and compiles only for a context. */
    if (!has_options && has_context(cu))
        result = load_now(cu, loader, ptx);
    if (lacks_compiler(result)) {
        struct umt_text cubin = {0};
        bool assembled =
            umt_assemble(ptx, has_options ? options : "", tracker->compute_capability, &cubin, err);
        if (assembled)
            result = load_now(cu, loader, cubin.chars);
        umt_text_free(&cubin);
        if (!assembled && has_options)
            return umt_fail(err, "it was assembled with %sand %s", options, err->message);
        if (!assembled)
            return umt_fail(err, "the driver cannot compile its PTX, and %s", err->message);
    }
    return umt_driver_check(cu, result, "load it with probes", err);
}
