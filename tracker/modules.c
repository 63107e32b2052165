#include "tracker/modules.h"

#include "ptxrewrite/image.h"
#include "ptxrewrite/routines.h"
#include "ptxrewrite/standalone.h"
#include "recording/demangle.h"
#include "support/numbers.h"
#include "tracker/allocations.h"
#include "tracker/locking.h"
#include "tracker/probed_module.h"

/* C++ libraries leave dozens of such tags in every module. */
enum { EMPTY_OBJECT_BYTES = 1 };

struct made_copy {
    uint64_t name_hash;
    CUcontext context;
    struct umt_kernel_copy copy;
};

struct alias {
    CUmodule loaded;
    CUcontext context;
};

struct variable {
    uint64_t allocation, address;
};

struct umt_module {
    void *handle;
    CUcontext context; /* NULL for a library, which is in all */
    char *untraced;    /* why it has no PTX to make copies from */
    const void *image; /* to read `source` from again, or NULL */
    struct umt_ptx_source source;
    struct umt_outline outline; /* read at first use */
    UMT_VEC(struct alias) aliases;
    UMT_VEC(struct made_copy) copies;
    UMT_VEC(struct variable) variables;
};

static bool variable_is(const char *name, const char *value)
{
    const char *set = getenv(name);
    return set && strcmp(set, value) == 0;
}

struct reading {
    const void *image;
    struct umt_image_user user;
    struct umt_ptx_source *source;
    struct umt_error *err;
    bool ok;
};

static void read_image(void *argument)
{
    struct reading *job = argument;
    job->ok = umt_image_ptx(job->image, SIZE_MAX, &job->user, job->source, job->err);
}

static bool read_source(const struct umt_tracker *tracker, const void *image,
                        const char *jit_options, struct umt_ptx_source *source,
                        struct umt_error *err)
{
    struct umt_image_user user = {tracker->compute_capability,
                                  variable_is("CUDA_FORCE_PTX_JIT", "1"), jit_options};
    struct reading job = {image, user, source, .err = err};
    return umt_survive_full_heap(read_image, &job) ? job.ok
                                                   : umt_fail(err, UMT_NO_MEMORY_FOR_PROBES);
}

/* The caller frees the storage of *probed in any case. */
static bool load_in_place(const struct umt_tracker *tracker, struct umt_loader *loader,
                          const struct umt_ptx_source *source, struct umt_probed_module *probed)
{
    if (tracker->cards_differ ||
        !(variable_is("CUDA_MODULE_LOADING", "EAGER") ||
          umt_ptx_needs_whole_module(source->text.chars, source->text.length)))
        return false;
    struct umt_error err;
    return umt_probed_module_get(&source->text, UMT_PROBED_WHOLE, probed, &err) && *probed->ptx &&
           umt_compile_and_load(tracker, loader, probed->ptx, source->options.chars, &err);
}

static void free_module(struct umt_module *module)
{
    if (!module)
        return;
    umt_vec_each (made, &module->copies)
        umt_kernel_copy_free(&made->copy);
    umt_vec_free(&module->copies);
    umt_vec_free(&module->aliases);
    umt_vec_free(&module->variables);
    umt_outline_free(&module->outline);
    umt_ptx_source_free(&module->source);
    free(module->untraced);
    free(module);
}

static struct umt_module *find(const struct umt_tracker *tracker, const void *handle)
{
    return umt_map_pointer(&tracker->modules, (uintptr_t)handle);
}

static void remove_name(struct umt_tracker *tracker, const struct umt_module *module, void *handle)
{
    if (find(tracker, handle) == module)
        umt_map_remove(&tracker->modules, (uintptr_t)handle);
}

struct umt_module *umt_modules_forget(struct umt_tracker *tracker, void *handle)
{
    struct umt_module *module = find(tracker, handle);
    if (!module || module->handle != handle)
        return NULL;
    remove_name(tracker, module, handle);
    umt_vec_each (alias, &module->aliases)
        remove_name(tracker, module, alias->loaded);
    umt_vec_each (variable, &module->variables) {
        struct umt_allocation *live = umt_allocations_find(tracker, variable->address, 1);
        if (live && live->id == variable->allocation) /* else it ended with its context */
            umt_allocations_remove(tracker, live);
    }
    return module;
}

static void add_module(struct umt_tracker *tracker, struct umt_module *module)
{
    free_module(umt_modules_forget(tracker, module->handle)); /* one that ended unseen */
    umt_map_put_pointer(&tracker->modules, (uintptr_t)module->handle, module);
}

/* Libraries hold far more PTX than a program uses. The latest keeps its own, since the runtime
 * loads one just before it launches a kernel of it. */
static void drop_unused_source(struct umt_module *module)
{
    if (module && module->image && !module->outline.start)
        umt_ptx_source_free(&module->source);
}

CUresult umt_modules_load(struct umt_tracker *tracker, struct umt_loader *loader)
{
    struct umt_context *current = umt_tracker_unlock(tracker);
    struct umt_module *module = umt_calloc(1, sizeof *module);
    struct umt_error err;
    if (!read_source(tracker, loader->image, loader->jit_options, &module->source, &err))
        module->untraced = umt_strdup(err.message);
    struct umt_probed_module probed = {0};
    bool is_probed = !module->untraced && load_in_place(tracker, loader, &module->source, &probed);
    CUresult result = is_probed ? CUDA_SUCCESS : loader->load(loader, NULL);
    umt_tracker_relock(tracker, current);
    if (is_probed && *probed.warning)
        umt_tracker_warn(tracker, "%s", probed.warning);
    umt_text_free(&probed.storage);
    if (result != CUDA_SUCCESS) {
        free_module(module);
        return result;
    }
    if (loader->image_lasts && !*loader->jit_options) {
        drop_unused_source(find(tracker, tracker->latest_lasting_module));
        tracker->latest_lasting_module = loader->handle;
        module->image = loader->image;
    }
    module->handle = loader->handle;
    if (!loader->is_library)
        tracker->cu->cuCtxGetCurrent(&module->context);
    add_module(tracker, module);
    return CUDA_SUCCESS;
}

void umt_modules_alias(struct umt_tracker *tracker, struct umt_context *context, CUlibrary library,
                       CUmodule loaded)
{
    struct umt_module *module = find(tracker, library);
    if (!module || find(tracker, loaded) == module)
        return;
    free_module(umt_modules_forget(tracker, loaded));
    umt_vec_push(&module->aliases, (struct alias){loaded, context->handle});
    umt_map_put_pointer(&tracker->modules, (uintptr_t)loaded, module);
}

/* False if it has no PTX to go by. */
static bool read_outline(struct umt_tracker *tracker, struct umt_module *module)
{
    if (module->untraced || module->outline.start)
        return !module->untraced;
    struct umt_text *text = &module->source.text;
    struct umt_error err;
    if ((text->chars || read_source(tracker, module->image, "", &module->source, &err)) &&
        umt_outline_read(&module->outline, text->chars, text->length, &err))
        umt_timeline_add_source_lines(tracker->timeline, text);
    else
        module->untraced = umt_strdup(err.message);
    return !module->untraced;
}

static bool is_like_first_card(const struct umt_tracker *tracker, CUdevice device)
{
    int major = 0, minor = 0;
    tracker->cu->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    tracker->cu->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return (unsigned)(10 * major + minor) == tracker->compute_capability;
}

static struct umt_module *find_or_add(struct umt_tracker *tracker,
                                      const struct umt_context *context, CUmodule loaded)
{
    struct umt_module *module = find(tracker, loaded);
    if (module)
        return module;
    module = umt_calloc(1, sizeof *module);
    *module = (struct umt_module){
        loaded, context->handle,
        .untraced =
            umt_strdup("umtune did not see its module loaded; build it with `umtune nvcc`")};
    add_module(tracker, module);
    return module;
}

static const struct umt_kernel_copy *find_copy(const struct umt_module *module,
                                               const struct made_copy *wanted)
{
    umt_vec_each (known, &module->copies)
        if (known->name_hash == wanted->name_hash && known->context == wanted->context)
            return &known->copy;
    return NULL;
}

/* The origin borrows nothing from the module, which another thread may unload. */
static void read_origin(struct umt_tracker *tracker, const struct umt_context *context,
                        struct umt_module *module, struct umt_kernel_origin *origin)
{
    if (!module->untraced && !is_like_first_card(tracker, context->device))
        umt_error_set(&origin->lack, "its card is of another generation than the first, and so "
                                     "runs other code; build it with `umtune nvcc`");
    else if (!read_outline(tracker, module))
        umt_error_set(&origin->lack, "%s", module->untraced);
    else if (!umt_standalone_extract(&module->outline, origin->name, &origin->ptx, &origin->lack))
        umt_text_free(&origin->ptx);
    else if (module->source.options.chars)
        origin->options = umt_strdup(module->source.options.chars);
}

const struct umt_kernel_copy *umt_modules_copy(struct umt_tracker *tracker,
                                               struct umt_context *context, CUmodule loaded,
                                               const char *kernel)
{
    struct made_copy made = {umt_hash_bytes(kernel, strlen(kernel)), .context = context->handle};
    struct umt_claim claim = {.key = made.name_hash ^ umt_mix((uintptr_t)loaded)};
    umt_claim_take(tracker, &claim);
    struct umt_module *module = find_or_add(tracker, context, loaded);
    if (!find_copy(module, &made)) {
        struct umt_kernel_origin origin = {kernel, .loaded = loaded};
        read_origin(tracker, context, module, &origin);
        made.copy = umt_kernel_copy_load(tracker, &origin);
        umt_text_free(&origin.ptx);
        free(origin.options);
        module = find_or_add(tracker, context, loaded);
        umt_vec_push(&module->copies, made);
    }
    umt_claim_release(tracker, &claim);
    return find_copy(module, &made);
}

static void add_variable(struct umt_tracker *tracker, struct umt_context *context,
                         struct umt_module *module, CUmodule loaded, const char *name)
{
    CUdeviceptr address;
    size_t bytes;
    if (strstr(name, UMT_ROUTINE_PREFIX) == name ||
        tracker->cu->cuModuleGetGlobal(&address, &bytes, loaded, name) != CUDA_SUCCESS ||
        bytes <= EMPTY_OBJECT_BYTES || umt_allocations_find(tracker, address, bytes))
        return;
    char *readable = umt_demangle(name, false);
    const struct umt_allocation variable = {
        .address = address,
        .bytes = bytes,
        .kind = UMT_MEMORY_VARIABLE,
        .object = umt_tracker_object(tracker, readable, NULL),
        .device = context->device,
        .owner = context->handle,
    };
    uint64_t id = umt_allocations_add(tracker, &variable)->id;
    umt_vec_push(&module->variables, (struct variable){id, address});
    free(readable);
}

void umt_modules_add_variables(struct umt_tracker *tracker, struct umt_context *context,
                               CUmodule loaded)
{
    struct umt_module *module = find(tracker, loaded);
    if (!module)
        return;
    umt_vec_each (declaration, &module->outline.declarations) {
        if (declaration->kind != UMT_DECLARES_GLOBAL)
            continue;
        char *name = umt_strndup(declaration->name.text, declaration->name.length);
        add_variable(tracker, context, module, loaded, name);
        free(name);
    }
}

void umt_module_unload_copies(const struct umt_driver *cu, struct umt_module *module)
{
    if (!module)
        return;
    umt_vec_each (made, &module->copies) {
        CUcontext popped;
        if (!made->copy.own_module || cu->cuCtxPushCurrent(made->context) != CUDA_SUCCESS)
            continue;
        cu->cuModuleUnload(made->copy.own_module);
        cu->cuCtxPopCurrent(&popped);
    }
    free_module(module);
}

static void drop_from_library(struct umt_tracker *tracker, struct umt_module *module,
                              CUcontext context)
{
    for (size_t i = module->aliases.count; i--;) {
        if (module->aliases.items[i].context != context)
            continue;
        remove_name(tracker, module, module->aliases.items[i].loaded);
        umt_vec_remove(&module->aliases, i);
    }
    for (size_t i = module->copies.count; i--;) {
        if (module->copies.items[i].context != context)
            continue;
        umt_kernel_copy_free(&module->copies.items[i].copy);
        umt_vec_remove(&module->copies, i);
    }
}

void umt_modules_drop_context(struct umt_tracker *tracker, const struct umt_context *context)
{
    UMT_VEC(struct umt_module *) modules = {0};
    for (size_t i = 0; i < tracker->modules.capacity; i++) {
        const struct umt_map_entry *entry = &tracker->modules.entries[i];
        struct umt_module *module = entry->used ? (void *)(uintptr_t)entry->value : NULL;
        if (module && (uintptr_t)module->handle == entry->key)
            umt_vec_push(&modules, module);
    }
    umt_vec_each (module, &modules) {
        if ((*module)->context == context->handle)
            free_module(umt_modules_forget(tracker, (*module)->handle));
        else
            drop_from_library(tracker, *module, context->handle);
    }
    umt_vec_free(&modules);
}
