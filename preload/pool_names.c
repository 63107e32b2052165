#include "preload/pool_names.h"

#include <stdatomic.h>

#include "preload/python_calls.h"
#include "tracker/python_frames.h"

extern const char umt_pool_names_source[];

static atomic_bool is_on;
static struct umt_map module_names; /* by the Python object's address */
static uint64_t unknown_module_count;

/* Has Python look for names where there may be new ones. Returns the present module's name. */
static const char *look_around(const void *module)
{
    const char *name = module ? umt_map_pointer(&module_names, (uintptr_t)module) : NULL;
    if (umt_python_in_backward())
        python_calls_ask(PYTHON_AFTER_BACKWARD);
    /* A search is slow, and a program may make a module for every call. */
    if (module && !name && __builtin_popcountll(++unknown_module_count) == 1)
        python_calls_ask(PYTHON_FIND_MODULES);
    python_calls_ask_again();
    return name;
}

static void add_block(uint64_t address, uint64_t bytes, const char *noun)
{
    struct session *session = is_on ? session_enter_if_started() : NULL;
    if (!session)
        return;
    struct umt_tracker *tracker = &session->tracker;
    const void *module = umt_python_torch_module();
    const char *name = look_around(module);
    const char *group = module ? "activations" : umt_python_in_backward() ? "gradients" : NULL;
    char *by_site = name ? NULL : umt_format("%s@%s", noun, umt_sites_here(tracker->sites)->name);
    umt_blocks_add(tracker, address, bytes,
                   umt_tracker_object(tracker, name ? name : by_site, group));
    free(by_site);
    session_leave(session, CUDA_SUCCESS);
}

void pool_names_tensor_allocated(uint64_t address, uint64_t bytes)
{
    add_block(address, bytes, "tensor");
}

void pool_names_freed(uint64_t address, uint64_t bytes)
{
    struct session *session = is_on ? session_enter_if_started() : NULL;
    if (!session)
        return;
    umt_blocks_end(&session->tracker, address, bytes);
    session_leave(session, CUDA_SUCCESS);
}

/* ---- What pool_names.py calls, without the GIL ---- */

static void array_allocated(uint64_t address, uint64_t bytes)
{
    add_block(address, bytes, "array");
}

static void name_tensor(uint64_t address, uint64_t bytes, const char *name, const char *group)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    umt_blocks_rename(&session->tracker, address, bytes, name, group);
    session_leave(session, CUDA_SUCCESS);
}

/* A NULL name: the module is gone. */
static void name_module(uint64_t module, const char *name)
{
    struct session *session = session_enter_if_started();
    if (!session)
        return;
    free(umt_map_pointer(&module_names, module));
    umt_map_remove(&module_names, module);
    if (name)
        umt_map_put_pointer(&module_names, module, umt_strdup(name));
    session_leave(session, CUDA_SUCCESS);
}

void pool_names_note(struct session *session, const struct umt_tracked_object *object)
{
    /* Runs that are timed stay as they are. */
    if (!session->tracker.timeline || !(session->tracker.probes || session->settings.faults))
        return;
    if (!is_on && umt_python_is_known())
        python_calls_set_source(umt_format(
            "%s\nnames = Names(%p, %p, %p, %p)\n", umt_pool_names_source, (void *)array_allocated,
            (void *)pool_names_freed, (void *)name_tensor, (void *)name_module));
    is_on = true;
    if (!object->allocations)
        python_calls_ask(PYTHON_FOLLOW_CUPY);
    look_around(umt_python_torch_module());
}
