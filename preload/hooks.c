/* The table of hooks, and the look-ups that answer from it. */
#include "preload/hooks.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "preload/newer_functions.h"

enum { FIRST_PER_THREAD_CUDA = 7000 };

_Thread_local bool inside_umtune;

/* The library stays loaded from then on, since what is found in it is kept. */
void *hook_symbol(const char *library, const char *symbol)
{
    hook_each (row)
        if ((*row)->real && !strcmp((*row)->symbol, symbol))
            return (*row)->real; /* deep_binding.h may have changed what the loader finds */
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? real_dlsym(handle, symbol) : NULL;
}

void *hook_real(struct hook *hook)
{
    if (!hook->real)
        hook->real = hook_symbol(hook->library, hook->symbol);
    return hook->real;
}

static struct link_map *module_at(const void *address)
{
    Dl_info info;
    struct link_map *module;
    return dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

/* What RTLD_NEXT would give to code at `caller`, which only glibc could ask for exactly. */
static void *next_definition(const char *symbol, const void *caller)
{
    struct link_map *module = module_at(caller);
    while (module && (module = module->l_next)) {
        void *handle = dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle)
            continue;
        void *found = real_dlsym(handle, symbol);
        dlclose(handle);
        if (found && module_at(found) == module)
            return found;
    }
    return NULL;
}

void *hook_for_dlsym(void *handle, const char *symbol, const char *version, const void *caller)
{
    bool is_next = handle == RTLD_NEXT && !version;
    hook_each (row) {
        if (strcmp((*row)->symbol, symbol) != 0 || !hook_real(*row))
            continue;
        void *found =
            is_next ? next_definition(symbol, caller) : real_dlvsym(handle, symbol, version);
        /* A driver that was loaded before the caller may still be next among its own libraries. */
        bool is_drivers = found == (*row)->real || (!found && is_next);
        (void)dlerror();
        return is_drivers ? (*row)->replacement : NULL;
    }
    return NULL;
}

/* The newest signature that a caller of this version knows, in the variant that it wants. */
static struct hook *row_for(const char *name, int version, cuuint64_t flags)
{
    bool per_thread =
        (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) && version >= FIRST_PER_THREAD_CUDA;
    struct hook *best = NULL;
    hook_each (row) {
        struct hook *hook = *row;
        if (strcmp(hook->name, name) != 0 || hook->since > version || hook->per_thread > per_thread)
            continue;
        if (!best || hook->since > best->since || (hook->since == best->since && hook->per_thread))
            best = hook;
    }
    return best;
}

/* Whether a caller of the newest version that umtune knows would get another function, or none. */
static bool is_newer(const char *name, const void *function, int version, cuuint64_t flags)
{
    if (version <= NEWEST_KNOWN_CUDA)
        return false;
    CUresult (*look_up)(const char *, void **, int, cuuint64_t) =
        hook_symbol(DRIVER_LIBRARY, "cuGetProcAddress");
    void *known = NULL;
    return !look_up || look_up(name, &known, NEWEST_KNOWN_CUDA, flags) != CUDA_SUCCESS ||
           known != function;
}

static void substitute(const char *name, void **function, int version, cuuint64_t flags)
{
    if (!*function)
        return;
    struct hook *hook = row_for(name, version, flags);
    if (is_newer(name, *function, version, flags)) {
        *function = newer_function_wrap(name, *function, hook);
    } else if (hook) {
        if (!hook_real(hook)) /* A driver may hand out a function that it does not export. */
            hook->real = *function;
        *function = hook->replacement;
    }
}

HOOK(get_proc_address, "cuGetProcAddress", "", 11030,
     (const char *name, void **function, int version, cuuint64_t flags),
     (name, function, version, flags))
{
    CUresult result = real(name, function, version, flags);
    if (result == CUDA_SUCCESS)
        substitute(name, function, version, flags);
    return result;
}

HOOK(get_proc_address_v2, "cuGetProcAddress", "_v2", 12000,
     (const char *name, void **function, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *status),
     (name, function, version, flags, status))
{
    CUresult result = real(name, function, version, flags, status);
    if (result == CUDA_SUCCESS)
        substitute(name, function, version, flags);
    return result;
}
