/* Modules and their kernels. A binary image has every kernel that is asked for, but none with
 * probes. */
#include "ptxrewrite/instrument.h"
#include "support/elf.h"
#include "support/file.h"
#include "tests/fake/kernels.h"
#include "tests/fake/queue.h"

enum { DEFAULT_SHARED_BYTES = 48 * 1024, VARIABLE_BYTES = 4096 };

struct CUmod_st {
    char *ptx; /* NULL for a binary image */
    bool is_assembled_with_probes, is_broken;
    CUdeviceptr variable;
};

/* A CUkernel is one of these too; the list tells them apart. */
static UMT_VEC(CUfunction) kernels;

/* CUDA 12.4 knows PTX 8.4, and 13.0 knows 9.0. */
static bool is_too_new(const char *ptx)
{
    const char *line = strstr(ptx, ".version ");
    char *dot = NULL;
    long major = line ? strtol(line + strlen(".version "), &dot, 10) : 0;
    int cuda_version;
    (void)cuDriverGetVersion(&cuda_version);
    return major && (major + 4) * 1000 + strtol(dot + 1, NULL, 10) * 10 > cuda_version;
}

static bool cubin_has_probes(const char *image, size_t size)
{
    struct umt_elf elf;
    struct umt_elf_symbols symbols;
    return umt_elf_open(&elf, image, size) && umt_elf_symbols(&elf, SHT_SYMTAB, &symbols) &&
           memmem(symbols.names.start, symbols.names.count, UMT_INSTRUMENTED_SUFFIX,
                  strlen(UMT_INSTRUMENTED_SUFFIX));
}

static void log_kernels(const char *ptx)
{
    struct umt_text names = {0};
    while ((ptx = strstr(ptx, ".entry "))) {
        ptx += strlen(".entry ");
        umt_text_printf(&names, " %.*s", (int)strcspn(ptx, "("), ptx);
    }
    fake_log("compile%s", names.chars);
    umt_text_free(&names);
}

static CUresult load(CUmodule *module, const char *image, size_t size)
{
    FAKE_LOCKED;
    fake_wait_to_load();
    bool is_text = image[0] == '/' || image[0] == '.' || image[0] == '\n';
    bool has_probes = is_text && strstr(image, UMT_INSTRUMENTED_SUFFIX);
    bool is_cubin = !is_text && size > 4 && memcmp(image, "\177ELF", 4) == 0;
    fake_log("load %s%s",
             has_probes ? "probed"
             : is_text  ? "ptx"
             : is_cubin ? "cubin"
                        : "fatbin",
             is_text && strstr(image, ".managed") ? " MANAGED" : "");
    if ((has_probes && fake_quirk("old-jit")) || (is_text && is_too_new(image)))
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    if (has_probes)
        log_kernels(image);
    *module = fake_keep(sizeof **module);
    (*module)->ptx = is_text ? umt_strdup(image) : NULL;
    (*module)->is_assembled_with_probes = is_cubin && cubin_has_probes(image, size);
    (*module)->is_broken = has_probes && (fake_quirk("probes-fail-to-compile") ||
                                          strstr(image, "refused_by_the_compiler"));
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CUresult result = load(module, image, SIZE_MAX);
    return !result && (*module)->is_broken ? CUDA_ERROR_INVALID_PTX : result;
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    return cuModuleLoadData(module, fatCubin);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    (void)numOptions, (void)options, (void)optionValues;
    return cuModuleLoadData(module, image);
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    struct umt_text image = {0};
    CUresult result = umt_file_read(fname, UMT_GIB, &image, NULL)
                          ? load(module, image.chars, image.length)
                          : CUDA_ERROR_FILE_NOT_FOUND;
    umt_text_free(&image);
    return result;
}

/* As with lazy loading, a library that does not compile fails only when it is used. */
CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions)
{
    (void)jitOptions, (void)jitOptionsValues, (void)numJitOptions;
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return load((CUmodule *)library, code, SIZE_MAX);
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    *pMod = (CUmodule)library;
    return (*pMod)->is_broken ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return hmod ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return cuModuleUnload((CUmodule)library);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    FAKE_LOCKED;
    bool is_instrumented = strstr(name, UMT_INSTRUMENTED_SUFFIX);
    if (hmod->is_broken)
        return CUDA_ERROR_INVALID_PTX;
    if (hmod->ptx ? !strstr(hmod->ptx, name) : is_instrumented && !hmod->is_assembled_with_probes)
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = fake_keep(sizeof **hfunc);
    **hfunc = (struct CUfunc_st){hmod, umt_strdup(name), is_instrumented, DEFAULT_SHARED_BYTES};
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    if (!hmod->ptx || !strstr(hmod->ptx, name))
        return CUDA_ERROR_NOT_FOUND;
    CUresult result =
        hmod->variable ? CUDA_SUCCESS : fake_allocate(&hmod->variable, VARIABLE_BYTES, FAKE_DEVICE);
    *dptr = hmod->variable;
    *bytes = VARIABLE_BYTES;
    return result;
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    FAKE_LOCKED;
    CUresult result = cuModuleGetFunction((CUfunction *)pKernel, (CUmodule)library, name);
    if (!result)
        umt_vec_push(&kernels, (CUfunction)*pKernel);
    return result;
}

bool fake_is_kernel(CUfunction handle)
{
    FAKE_LOCKED;
    umt_vec_each (kernel, &kernels)
        if (*kernel == handle)
            return true;
    return false;
}

static CUresult check_function(CUfunction handle)
{
    return fake_is_kernel(handle) ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    CUfunction handle = (CUfunction)kernel;
    return fake_is_kernel(handle) ? cuModuleGetFunction(pFunc, handle->module, handle->name)
                                  : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel)
{
    *pLib = (CUlibrary)((CUfunction)kernel)->module;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc)
{
    *name = ((CUfunction)hfunc)->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    return check_function(hfunc) ? check_function(hfunc) : cuKernelGetName(name, (CUkernel)hfunc);
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    if (!check_function(hfunc))
        *hmod = hfunc->module;
    return check_function(hfunc);
}

CUresult cuFuncLoad(CUfunction function)
{
    fake_wait_to_load();
    return check_function(function);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t *paramOffset,
                              size_t *paramSize)
{
    struct fake_layout layout = fake_layout_of((CUfunction)kernel);
    if (paramIndex >= layout.count)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = layout.offsets[paramIndex];
    if (paramSize)
        *paramSize = layout.sizes[paramIndex];
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    FAKE_TRY(check_function(func));
    return cuKernelGetParamInfo((CUkernel)func, paramIndex, paramOffset, paramSize);
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    *pi = 0;
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *pi = hfunc->is_instrumented && fake_quirk("probes-lack-registers") ? 128 : 1024;
    else if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *pi = hfunc->shared_bytes;
    return check_function(hfunc);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        hfunc->shared_bytes = value;
    return check_function(hfunc);
}
