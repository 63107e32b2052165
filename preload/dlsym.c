/* The CUDA runtime finds the driver's functions with dlsym, so that is where hooks get in.
 *
 * glibc resolves RTLD_NEXT, RTLD_DEFAULT and $ORIGIN from its return address, and sanitizers call
 * dlsym before they are ready. So this file is always built with tail calls and without sanitizers.
 */
#include <dlfcn.h>
#include <stddef.h>

#include "preload/deep_binding.h"
#include "preload/hooks.h"

typedef void *dlsym_function(void *handle, const char *symbol);

static dlsym_function *glibc_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"};
    static dlsym_function *_Atomic found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

void *real_dlsym(void *handle, const char *symbol)
{
    /* Volatile rules out a tail call: RTLD_NEXT must count from this library. */
    void *volatile found = glibc_dlsym()(handle, symbol);
    return found;
}

UMT_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    if ((name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v') ||
        (name[0] == 'i' && name[1] == 'b')) {
        void *hook = hook_for_dlsym(handle, name, __builtin_return_address(0));
        if (hook)
            return hook;
    }
    return glibc_dlsym()(handle, name);
}

UMT_EXPORT void *dlopen(const char *file, int mode)
{
    static void *(*_Atomic glibc_dlopen)(const char *, int);
    if (!glibc_dlopen)
        glibc_dlopen = (void *(*)(const char *, int))real_dlsym(RTLD_NEXT, "dlopen");
    if (mode & RTLD_DEEPBIND)
        deep_binding_prepare();
    return glibc_dlopen(file, mode);
}
