#include "tracker/kernel_module.h"

#include "ptxrewrite/standalone.h"
#include "tracker/locking.h"
#include "tracker/probed_module.h"

struct own_loader {
    struct umt_loader loader; /* first, so that the callback can find the rest */
    const struct umt_driver *cu;
};

static CUresult load_own(struct umt_loader *loader, const void *image)
{
    return ((struct own_loader *)loader)->cu->cuModuleLoadData((CUmodule *)&loader->handle, image);
}

static bool rewrite(const struct umt_kernel_origin *origin, struct umt_probed_module *probed,
                    struct umt_kernel_copy *copy, struct umt_error *err)
{
    *err = origin->lack;
    if (!origin->ptx.length ||
        !umt_probed_module_get(&origin->ptx, UMT_PROBED_STANDALONE, probed, err))
        return false;
    copy->repeatable = *probed->repeatable;
    copy->address_fields = umt_probed_module_fields(probed);
    return true;
}

/* Tells the new module where the program's keeps these variables. */
static bool fill_table(struct umt_context *context, CUmodule programs, CUmodule own,
                       const char *variables, struct umt_error *err)
{
    const struct umt_driver *cu = context->cu;
    UMT_VEC(CUdeviceptr) addresses = {0};
    CUdeviceptr address = 0;
    size_t bytes;
    bool ok = true;
    for (const char *next = variables; ok && *next; next = strchr(next, ' ') + 1) {
        char *name = umt_strndup(next, strcspn(next, " "));
        ok = cu->cuModuleGetGlobal(&address, &bytes, programs, name) == CUDA_SUCCESS ||
             umt_fail(err, "the driver does not say where %s lies; build it with `umtune nvcc`",
                      name);
        umt_vec_push(&addresses, address);
        free(name);
    }
    if (ok && addresses.count)
        ok = umt_driver_check(cu, cu->cuModuleGetGlobal(&address, &bytes, own, UMT_VARIABLE_TABLE),
                              "find its table of variables", err) &&
             umt_counters_upload(context->counters, address, addresses.items,
                                 addresses.count * sizeof address, err);
    umt_vec_free(&addresses);
    return ok;
}

static CUfunction find_copy(const struct umt_driver *cu, CUmodule module, const char *kernel,
                            struct umt_error *err)
{
    char *name = umt_format("%s%s", kernel, UMT_INSTRUMENTED_SUFFIX);
    CUfunction function;
    bool found = umt_driver_check(cu, cu->cuModuleGetFunction(&function, module, name),
                                  "find its instrumented copy", err);
    free(name);
    return found ? function : NULL;
}

struct umt_kernel_copy umt_kernel_copy_load(struct umt_tracker *tracker,
                                            const struct umt_kernel_origin *origin)
{
    const struct umt_driver *cu = tracker->cu;
    struct umt_context *context = umt_tracker_unlock(tracker);
    struct umt_error err;
    struct umt_probed_module probed = {0};
    struct own_loader own = {{.load = load_own}, cu};
    struct umt_kernel_copy copy = {.function = find_copy(cu, origin->loaded, origin->name, &err)};
    if (rewrite(origin, &probed, &copy, &err) && !copy.function &&
        umt_compile_and_load(tracker, &own.loader, probed.ptx, origin->options, &err)) {
        copy.own_module = own.loader.handle;
        if (fill_table(context, origin->loaded, copy.own_module, probed.variables, &err))
            copy.function = find_copy(cu, copy.own_module, origin->name, &err);
    }
    if (copy.function)
        cu->cuFuncLoad(copy.function);
    else
        copy.untraced = umt_strdup(err.message);
    umt_tracker_relock(tracker, context);
    if (copy.function && copy.own_module && *probed.warning)
        umt_tracker_warn(tracker, "%s", probed.warning);
    umt_text_free(&probed.storage);
    return copy;
}

void umt_kernel_copy_free(struct umt_kernel_copy *copy)
{
    free(copy->untraced);
    umt_vec_free(&copy->address_fields);
}
