#include "tracker/modules.h"

#include "ptxrewrite/image.h"
#include "tracker/assembler.h"
#include "tracker/probed_module.h"

/* A library is compiled lazily, and a failure found later would be the program's. */
static CUresult load_and_compile(struct umt_tracker *tracker, struct umt_loader *loader,
                                 const void *image)
{
    CUresult result = loader->load(loader, image);
    CUdevice device;
    if (result != CUDA_SUCCESS || !loader->is_library ||
        tracker->cu->cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return result;
    CUmodule module;
    result = tracker->cu->cuLibraryGetModule(&module, loader->handle);
    if (result != CUDA_SUCCESS)
        tracker->cu->cuLibraryUnload(loader->handle);
    return result;
}

static bool load_ptx(struct umt_tracker *tracker, struct umt_loader *loader, const char *ptx,
                     struct umt_error *err)
{
    CUresult result = load_and_compile(tracker, loader, ptx);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
        result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
        struct umt_text cubin = {0};
        bool assembled = umt_assemble(ptx, tracker->compute_capability, &cubin, err);
        if (assembled)
            result = load_and_compile(tracker, loader, cubin.chars);
        umt_text_free(&cubin);
        if (!assembled)
            return umt_fail(err, "the driver is too old for its PTX, and %s", err->message);
    }
    return umt_driver_check(tracker->cu, result, "load its module with probes", err);
}

static void take_facts(struct umt_module *module, const struct umt_probed_module *probed)
{
    for (const char *name = probed->variables; *name; name = strchr(name, ' ') + 1)
        umt_vec_push(&module->variables, umt_strndup(name, strcspn(name, " ")));
    for (const char *entry = probed->repeatable; *entry; entry = strchr(entry, ' ') + 1) {
        const char *name = strchr(entry, ':') + 1;
        *umt_map_at(&module->address_parameters, umt_hash_bytes(name, strcspn(name, " "))) =
            strtoull(entry, NULL, 10);
    }
}

static bool load_probed(struct umt_tracker *tracker, struct umt_loader *loader,
                        struct umt_module *module, struct umt_error *err)
{
    struct umt_text ptx = {0};
    struct umt_probed_module probed = {0};
    bool ok = umt_image_ptx(loader->image, SIZE_MAX, tracker->compute_capability, &ptx, err) &&
              umt_probed_module_get(&ptx, &probed, err);
    if (ok) {
        take_facts(module, &probed);
        ok = *probed.ptx ? load_ptx(tracker, loader, probed.ptx, err)
                         : umt_driver_check(tracker->cu, loader->load(loader, NULL),
                                            "load its module", err);
    }
    if (ok)
        umt_timeline_add_source_lines(tracker->timeline, &ptx);
    if (ok && *probed.warning)
        umt_tracker_warn(tracker, "%s", probed.warning);
    umt_text_free(&probed.storage);
    umt_text_free(&ptx);
    return ok;
}

static void free_module(struct umt_module *module)
{
    umt_vec_each (variable, &module->variables)
        free(*variable);
    umt_vec_free(&module->variables);
    umt_map_free(&module->address_parameters);
    free(module->untraced);
    free(module);
}

CUresult umt_modules_load(struct umt_tracker *tracker, struct umt_loader *loader)
{
    if (!tracker->probes)
        return loader->load(loader, NULL);
    struct umt_module *module = umt_calloc(1, sizeof *module);
    struct umt_error err;
    if (!load_probed(tracker, loader, module, &err)) {
        module->untraced = umt_strdup(err.message);
        CUresult result = loader->load(loader, NULL);
        if (result != CUDA_SUCCESS) {
            free_module(module);
            return result;
        }
    }
    /* A module that went with its context may have had this handle. */
    struct umt_module *stale = umt_map_pointer(&tracker->modules, (uintptr_t)loader->handle);
    if (stale)
        free_module(stale);
    umt_map_put_pointer(&tracker->modules, (uintptr_t)loader->handle, module);
    return CUDA_SUCCESS;
}

void umt_modules_forget(struct umt_tracker *tracker, void *handle)
{
    struct umt_module *module = umt_map_pointer(&tracker->modules, (uintptr_t)handle);
    if (module)
        free_module(module);
    umt_map_remove(&tracker->modules, (uintptr_t)handle);
}
