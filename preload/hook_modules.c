/* Hooks on loading code. All forms come down to one of two calls on an image in memory. */
#include "preload/hooks.h"
#include "preload/memory.h"
#include "preload/no_managed.h"
#include "support/file.h"
#include "tracker/kernels.h"
#include "tracker/modules.h"

#define MAX_MODULE_FILE_BYTES (4 * UMT_GIB)

struct load_call {
    struct umt_loader loader; /* first, so that the callback can find the rest */
    const struct umt_driver *cu;
    unsigned jit_count, library_count;
    CUjit_option *jit_options;
    CUlibraryOption *library_options;
    void **jit_values, **library_values;
};

/* Those of the call's options that shape the code, for the caller to free. */
static char *as_assembler_options(const struct load_call *call)
{
    struct umt_text text = {0};
    umt_text_append(&text, "", 0);
    for (unsigned i = 0; call->jit_options && call->jit_values && i < call->jit_count; i++) {
        CUjit_option option = call->jit_options[i];
        unsigned value = (unsigned)(uintptr_t)call->jit_values[i];
        if (option == CU_JIT_MAX_REGISTERS)
            umt_text_printf(&text, "-maxrregcount=%u ", value);
        else if (option == CU_JIT_OPTIMIZATION_LEVEL && value < 3)
            umt_text_printf(&text, "-O%u ", value);
        else if (option == CU_JIT_CACHE_MODE && value != CU_JIT_CACHE_OPTION_NONE)
            umt_text_printf(&text, "-dlcm=%s ", value == CU_JIT_CACHE_OPTION_CG ? "cg" : "ca");
        else if (option == CU_JIT_GENERATE_DEBUG_INFO && value)
            umt_text_printf(&text, "-g ");
    }
    return text.chars;
}

static bool image_is_preserved(const struct load_call *call)
{
    for (unsigned i = 0; call->library_options && call->library_values && i < call->library_count;
         i++)
        if (call->library_options[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            return call->library_values[i];
    return false;
}

static CUresult load_image(struct umt_loader *loader, const void *replacement)
{
    const struct load_call *call = (struct load_call *)loader;
    const void *image = replacement ? replacement : loader->image;
    if (!loader->is_library)
        return call->cu->cuModuleLoadDataEx((CUmodule *)&loader->handle, image, call->jit_count,
                                            call->jit_options, call->jit_values);
    /* The library options speak of the program's own image: that it stays in memory, for one. */
    return call->cu->cuLibraryLoadData((CUlibrary *)&loader->handle, image, call->jit_options,
                                       call->jit_values, call->jit_count, call->library_options,
                                       call->library_values, replacement ? 0 : call->library_count);
}

/* False if umtune has nothing to add, and the program's own call should go ahead. */
static bool take_over(struct load_call *call, size_t size, void **handle, CUresult *result)
{
    *result = CUDA_ERROR_NOT_SUPPORTED;
    if (no_managed_refuses_image(call->loader.image, size))
        return true;
    struct session *session = call->loader.image && handle ? session_enter_anywhere() : NULL;
    if (!session)
        return false;
    bool probes = session->tracker.probes;
    if (probes) {
        call->cu = &session->cu;
        call->loader.load = load_image;
        char *options = as_assembler_options(call);
        call->loader.jit_options = options;
        call->loader.image_lasts = image_is_preserved(call);
        *result = umt_modules_load(&session->tracker, &call->loader);
        free(options);
        *handle = call->loader.handle;
    }
    session_leave(session, *result);
    return probes;
}

/* A file that cannot be read is left to the driver, to fail in its own words. */
static bool take_over_file(struct load_call *call, const char *path, void **handle,
                           CUresult *result)
{
    struct umt_text image = {0};
    bool taken = path && umt_file_read(path, MAX_MODULE_FILE_BYTES, &image, NULL);
    call->loader.image = image.chars;
    call->library_count = 0;
    taken = taken && take_over(call, image.length + 1, handle, result);
    umt_text_free(&image);
    return taken;
}

static CUresult load_module(CUresult (*real)(CUmodule *, const void *), CUmodule *module,
                            const void *image)
{
    struct load_call call = {.loader.image = image};
    CUresult result;
    return take_over(&call, SIZE_MAX, (void **)module, &result) ? result : real(module, image);
}

HOOK(module_load_data, "cuModuleLoadData", "", 2000, (CUmodule * module, const void *image),
     (module, image))
{
    return load_module(real, module, image);
}

HOOK(module_load_fatbin, "cuModuleLoadFatBinary", "", 2000, (CUmodule * module, const void *image),
     (module, image))
{
    return load_module(real, module, image);
}

HOOK(module_load_data_ex, "cuModuleLoadDataEx", "", 2010,
     (CUmodule * module, const void *image, unsigned count, CUjit_option *options, void **values),
     (module, image, count, options, values))
{
    struct load_call call = {
        .loader.image = image, .jit_count = count, .jit_options = options, .jit_values = values};
    CUresult result;
    return take_over(&call, SIZE_MAX, (void **)module, &result)
               ? result
               : real(module, image, count, options, values);
}

HOOK(module_load, "cuModuleLoad", "", 2000, (CUmodule * module, const char *path), (module, path))
{
    struct load_call call = {0};
    CUresult result;
    return take_over_file(&call, path, (void **)module, &result) ? result : real(module, path);
}

#define OPTION_PARAMETERS                                                                       \
    CUjit_option *jit_options, void **jit_values, unsigned jit_count, CUlibraryOption *options, \
        void **values, unsigned count
#define OPTION_ARGUMENTS jit_options, jit_values, jit_count, options, values, count

static struct load_call library_call(const void *image, OPTION_PARAMETERS)
{
    return (struct load_call){.loader = {.image = image, .is_library = true},
                              .jit_count = jit_count,
                              .library_count = count,
                              .jit_options = jit_options,
                              .library_options = options,
                              .jit_values = jit_values,
                              .library_values = values};
}

HOOK(library_load_data, "cuLibraryLoadData", "", 12000,
     (CUlibrary * library, const void *image, OPTION_PARAMETERS),
     (library, image, OPTION_ARGUMENTS))
{
    struct load_call call = library_call(image, OPTION_ARGUMENTS);
    CUresult result;
    return take_over(&call, SIZE_MAX, (void **)library, &result)
               ? result
               : real(library, image, OPTION_ARGUMENTS);
}

HOOK(library_load_file, "cuLibraryLoadFromFile", "", 12000,
     (CUlibrary * library, const char *path, OPTION_PARAMETERS), (library, path, OPTION_ARGUMENTS))
{
    struct load_call call = library_call(NULL, OPTION_ARGUMENTS);
    CUresult result;
    return take_over_file(&call, path, (void **)library, &result)
               ? result
               : real(library, path, OPTION_ARGUMENTS);
}

HOOK(library_module, "cuLibraryGetModule", "", 12000, (CUmodule * module, CUlibrary library),
     (module, library))
{
    CUresult result = real(module, library);
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    if (session->context)
        umt_modules_alias(&session->tracker, session->context, library, *module);
    return session_leave(session, result);
}

/* After each of the calls by which a program has a kernel loaded before its first launch. */
static CUresult prepare(CUresult result, void *handle)
{
    struct session *session = result == CUDA_SUCCESS ? session_enter_if_started() : NULL;
    if (!session)
        return result;
    if (session->context)
        umt_kernels_prepare(&session->tracker, session->context, handle);
    return session_leave(session, result);
}

HOOK(module_function, "cuModuleGetFunction", "", 2000,
     (CUfunction * function, CUmodule module, const char *name), (function, module, name))
{
    CUresult result = real(function, module, name);
    return prepare(result, result ? NULL : *function);
}

HOOK(kernel_function, "cuKernelGetFunction", "", 12000, (CUfunction * function, CUkernel kernel),
     (function, kernel))
{
    return prepare(real(function, kernel), kernel);
}

HOOK(function_load, "cuFuncLoad", "", 12040, (CUfunction function), (function))
{
    return prepare(real(function), function);
}

/* cudaFuncGetAttributes asks for this one among the rest. */
HOOK(kernel_attribute, "cuKernelGetAttribute", "", 12000,
     (int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device),
     (value, attribute, kernel, device))
{
    CUresult result = real(value, attribute, kernel, device);
    return attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? prepare(result, kernel) : result;
}

static void forget(void *handle)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    struct umt_module *module = umt_modules_forget(&session->tracker, handle);
    umt_kernels_forget(&session->tracker);
    session_leave(session, CUDA_SUCCESS);
    umt_module_unload_copies(&session->cu, module);
}

HOOK(module_unload, "cuModuleUnload", "", 2000, (CUmodule module), (module))
{
    forget(module);
    return real(module);
}

HOOK(library_unload, "cuLibraryUnload", "", 12000, (CUlibrary library), (library))
{
    forget(library);
    return real(library);
}
