#include "tracker/kernel_module.h"

#include "ptxrewrite/standalone.h"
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
    struct umt_text ptx = {0};
    bool ok = umt_standalone_extract(origin->outline, origin->name, &ptx, err) &&
              umt_probed_module_get(&ptx, UMT_PROBED_STANDALONE, probed, err);
    if (ok) {
        copy->repeatable = *probed->repeatable;
        copy->address_parameters = strtoull(probed->repeatable, NULL, 10);
    }
    umt_text_free(&ptx);
    return ok;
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

CUmodule umt_kernel_module_load(struct umt_tracker *tracker, struct umt_context *context,
                                const struct umt_kernel_origin *origin,
                                struct umt_kernel_copy *copy, struct umt_error *err)
{
    const struct umt_driver *cu = tracker->cu;
    struct umt_probed_module probed = {0};
    struct own_loader own = {{.load = load_own}, cu};
    char *name = umt_format("%s%s", origin->name, UMT_INSTRUMENTED_SUFFIX);
    CUfunction function;
    bool loaded = rewrite(origin, &probed, copy, err) &&
                  umt_compile_and_load(tracker, &own.loader, probed.ptx, origin->options, err);
    if (loaded && fill_table(context, origin->loaded, own.loader.handle, probed.variables, err) &&
        umt_driver_check(cu, cu->cuModuleGetFunction(&function, own.loader.handle, name),
                         "find its instrumented copy", err)) {
        copy->function = function;
        if (*probed.warning)
            umt_tracker_warn(tracker, "%s", probed.warning);
    }
    free(name);
    umt_text_free(&probed.storage);
    return loaded ? own.loader.handle : NULL;
}

void umt_kernel_module_analyse(const struct umt_kernel_origin *origin, struct umt_kernel_copy *copy)
{
    struct umt_probed_module probed = {0};
    struct umt_error err;
    rewrite(origin, &probed, copy, &err);
    umt_text_free(&probed.storage);
}
