#include "tracker/kernels.h"

#include "support/numbers.h"
#include "tracker/locking.h"
#include "tracker/modules.h"

/* NULL if the driver cannot tell. */
static const char *name_of(const struct umt_driver *cu, CUfunction handle)
{
    const char *name = NULL;
    if (cu->cuFuncGetName(&name, handle) != CUDA_SUCCESS)
        cu->cuKernelGetName(&name, (CUkernel)handle);
    return name;
}

uint32_t umt_kernels_id(struct umt_tracker *tracker, const char *name, const char *untraced)
{
    size_t known = tracker->kernel_names.count;
    size_t id = umt_names_intern(&tracker->kernel_names, name);
    if (id == known) {
        struct umt_pending_event pending = {.owned = umt_strdup(untraced ? untraced : "")};
        pending.event.type = UMT_EVENT_KERNEL;
        pending.event.kernel =
            (struct umt_kernel){(uint32_t)id, tracker->kernel_names.names[id], pending.owned};
        umt_timeline_add_pending(tracker->timeline, &pending);
    }
    return (uint32_t)id;
}

/* A program sets these on its kernel, and knows nothing of the instrumented one. */
static void copy_attributes(const struct umt_driver *cu, struct umt_tracked_kernel *kernel)
{
    static const CUfunction_attribute settable[] = {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    };
    for (size_t i = 0; i < UMT_COUNT(settable); i++) {
        int wanted, present;
        if (cu->cuFuncGetAttribute(&wanted, settable[i], kernel->function) == CUDA_SUCCESS &&
            cu->cuFuncGetAttribute(&present, settable[i], kernel->instrumented) == CUDA_SUCCESS &&
            wanted != present)
            cu->cuFuncSetAttribute(kernel->instrumented, settable[i], wanted);
    }
    cu->cuFuncGetAttribute(&kernel->instrumented_max_threads,
                           CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->instrumented);
    cu->cuFuncGetAttribute(&kernel->instrumented_shared_bytes,
                           CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->instrumented);
}

struct resolved {
    CUfunction function;
    CUmodule module;   /* NULL if the driver does not say */
    CUlibrary library; /* NULL unless the handle is a CUkernel */
};

/* What a handle stands for in the current context. */
static struct resolved resolve(const struct umt_driver *cu, CUfunction handle)
{
    CUfunction function;
    CUmodule module;
    CUlibrary library;
    if (cu->cuFuncGetModule(&module, handle) == CUDA_SUCCESS)
        return (struct resolved){handle, module, NULL};
    if (cu->cuKernelGetFunction(&function, (CUkernel)handle) != CUDA_SUCCESS)
        return (struct resolved){.function = handle};
    if (cu->cuFuncGetModule(&module, function) != CUDA_SUCCESS)
        return (struct resolved){.function = function};
    bool has_library = cu->cuKernelGetLibrary(&library, (CUkernel)handle) == CUDA_SUCCESS;
    return (struct resolved){function, module, has_library ? library : NULL};
}

/* Another thread may still be making them, under a claim on the context. */
static bool has_counters(struct umt_tracker *tracker, const struct umt_context *context)
{
    struct umt_claim claim = {.key = (uintptr_t)context};
    umt_claim_take(tracker, &claim);
    umt_claim_release(tracker, &claim);
    return context->counters;
}

void umt_kernels_prepare(struct umt_tracker *tracker, struct umt_context *context,
                         CUfunction handle)
{
    const char *name = has_counters(tracker, context) ? name_of(tracker->cu, handle) : NULL;
    if (!name)
        return;
    umt_tracker_unlock(tracker);
    struct resolved resolved = resolve(tracker->cu, handle);
    umt_tracker_relock(tracker, context);
    umt_modules_alias(tracker, context, resolved.library, resolved.module);
    if (resolved.module)
        umt_modules_copy(tracker, context, resolved.module, name);
}

/* Returns why there is none, or NULL. */
static const char *find_instrumented(struct umt_tracker *tracker, struct umt_context *context,
                                     struct umt_tracked_kernel *kernel, const char *name,
                                     CUmodule loaded)
{
    const struct umt_driver *cu = tracker->cu;
    if (!has_counters(tracker, context))
        return "its context has no counters";
    if (!loaded)
        return "the driver does not say which module it is of";
    const struct umt_kernel_copy *copy = umt_modules_copy(tracker, context, loaded, name);
    umt_modules_add_variables(tracker, context, loaded);
    if (!copy->function)
        return copy->untraced;
    size_t offset, bytes;
    if (cu->cuFuncGetParamInfo(copy->function, kernel->parameters.count, &offset, &bytes) !=
        CUDA_SUCCESS)
        return "this driver cannot list a kernel's parameters; recording needs release 550 or "
               "later";
    if (bytes != sizeof(struct umt_probe_args))
        return "its probes are those of another version of umtune; build it again";
    kernel->instrumented = copy->function;
    kernel->repeatable = copy->repeatable && tracker->skips_repeats;
    umt_vec_each (field, &copy->address_fields)
        umt_vec_push(&kernel->address_fields, *field);
    copy_attributes(cu, kernel);
    return NULL;
}

static struct umt_tracked_kernel *describe(struct umt_tracker *tracker, struct umt_context *context,
                                           CUfunction handle)
{
    const struct umt_driver *cu = tracker->cu;
    struct umt_tracked_kernel *kernel = umt_calloc(1, sizeof *kernel);
    *kernel = (struct umt_tracked_kernel){.serial = ++tracker->kernel_count, .function = handle};
    const char *name = name_of(cu, handle), *untraced = NULL;
    if (name) {
        umt_tracker_unlock(tracker);
        struct resolved resolved = resolve(cu, handle);
        kernel->function = resolved.function;
        /* Or else lazy loading would fall inside the first launch's time. */
        cu->cuFuncLoad(kernel->function);
        umt_tracker_relock(tracker, context);
        umt_modules_alias(tracker, context, resolved.library, resolved.module);
        cu->cuFuncGetAttribute(&kernel->static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                               kernel->function);
        struct umt_parameter next;
        while (cu->cuFuncGetParamInfo(kernel->function, kernel->parameters.count, &next.offset,
                                      &next.bytes) == CUDA_SUCCESS)
            umt_vec_push(&kernel->parameters, next);
        if (tracker->probes)
            untraced = find_instrumented(tracker, context, kernel, name, resolved.module);
    } else if (tracker->probes) {
        untraced = "this driver cannot name a kernel; recording needs release 550 or later";
    }
    kernel->id = umt_kernels_id(tracker, name ? name : "(unnamed)", untraced);
    kernel->name = tracker->kernel_names.names[kernel->id];
    return kernel;
}

struct umt_tracked_kernel *umt_kernels_find(struct umt_tracker *tracker,
                                            struct umt_context *context, CUfunction handle)
{
    uint64_t key = umt_mix((uintptr_t)context) ^ (uintptr_t)handle;
    struct umt_tracked_kernel *kernel = umt_map_pointer(&tracker->kernels, key);
    if (kernel)
        return kernel;
    struct umt_claim claim = {.key = key};
    umt_claim_take(tracker, &claim);
    kernel = umt_map_pointer(&tracker->kernels, key);
    if (!kernel) {
        kernel = describe(tracker, context, handle);
        umt_map_put_pointer(&tracker->kernels, key, kernel);
    }
    umt_claim_release(tracker, &claim);
    return kernel;
}

bool umt_kernels_fit_instrumented(struct umt_tracker *tracker, struct umt_tracked_kernel *kernel,
                                  unsigned block_threads, unsigned shared_bytes)
{
    if (shared_bytes > (unsigned)kernel->instrumented_shared_bytes)
        copy_attributes(tracker->cu, kernel);
    if (block_threads <= (unsigned)kernel->instrumented_max_threads)
        return shared_bytes <= (unsigned)kernel->instrumented_shared_bytes;
    umt_tracker_warn(tracker,
                     "with probes, %s has registers for blocks of %d threads, not %u, so it runs "
                     "untraced; give it __launch_bounds__(%u)",
                     kernel->name, kernel->instrumented_max_threads, block_threads, block_threads);
    return false;
}

void umt_kernels_forget(struct umt_tracker *tracker)
{
    for (size_t i = 0; i < tracker->kernels.capacity; i++) {
        if (!tracker->kernels.entries[i].used)
            continue;
        struct umt_tracked_kernel *kernel = (void *)(uintptr_t)tracker->kernels.entries[i].value;
        umt_vec_free(&kernel->parameters);
        umt_vec_free(&kernel->address_fields);
        free(kernel);
    }
    umt_map_free(&tracker->kernels);
    umt_map_free(&tracker->series);
    umt_launch_cache_clear(&tracker->launch_cache);
}
