/* The CUDA runtime finds the driver's functions with dlsym, so that is where hooks get in.
 *
 * glibc resolves RTLD_NEXT, RTLD_DEFAULT and $ORIGIN from its return address, and sanitizers call
 * dlsym before they are ready. So this file is always built with tail calls and without sanitizers.
 */
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "preload/deep_binding.h"
#include "preload/hooks.h"
#include "preload/loader.h"
#include "preload/namespaces.h"

static void *look_up(void *handle, const char *symbol, const char *version)
{
    static __typeof__(dlsym) *_Atomic glibc_dlsym;
    static __typeof__(dlvsym) *_Atomic glibc_dlvsym;
    if (!glibc_dlvsym) {
        glibc_dlsym = (__typeof__(dlsym) *)loader_glibc_function("dlsym");
        glibc_dlvsym = (__typeof__(dlvsym) *)loader_glibc_function("dlvsym");
    }
    return version ? glibc_dlvsym(handle, symbol, version) : glibc_dlsym(handle, symbol);
}

void *real_dlvsym(void *handle, const char *symbol, const char *version)
{
    /* Volatile rules out a tail call: RTLD_NEXT must count from this library. */
    void *volatile found = look_up(handle, symbol, version);
    return found;
}

void *real_dlsym(void *handle, const char *symbol)
{
    return real_dlvsym(handle, symbol, NULL);
}

static bool may_have_hook(const char *name)
{
    return (name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v') ||
           (name[0] == 'i' && name[1] == 'b');
}

UMT_EXPORT void *dlsym(void *restrict handle, const char *restrict name)
{
    void *hook = may_have_hook(name)
                     ? hook_for_dlsym(handle, name, NULL, __builtin_return_address(0))
                     : NULL;
    return hook ? hook : look_up(handle, name, NULL);
}

/* NCCL finds the verbs library's functions so, and other wrappers of dlsym find the next one. */
UMT_EXPORT void *dlvsym(void *restrict handle, const char *restrict name,
                        const char *restrict version)
{
    if (name[0] == 'd' && name[1] == 'l' && !strcmp(name, "dlsym"))
        return real_dlvsym(RTLD_NEXT, name, version) ? (void *)dlsym : NULL;
    void *hook = may_have_hook(name) ? hook_for_dlsym(handle, name, version, NULL) : NULL;
    return hook ? hook : look_up(handle, name, version);
}

UMT_EXPORT void *dlopen(const char *file, int mode)
{
    static __typeof__(dlopen) *_Atomic next;
    if (!next)
        next = (__typeof__(dlopen) *)real_dlsym(RTLD_NEXT, "dlopen");
    if (mode & RTLD_DEEPBIND)
        deep_binding_prepare();
    return next(file, mode);
}

UMT_EXPORT void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
    if (nsid != LM_ID_BASE)
        namespaces_note_use();
    else if (mode & RTLD_DEEPBIND)
        deep_binding_prepare();
    return ((__typeof__(dlmopen) *)real_dlsym(RTLD_NEXT, "dlmopen"))(nsid, file, mode);
}
