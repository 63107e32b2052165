/* hooks.h: define a hook on a driver function, in one place, for every way to reach it.
 *
 *     HOOK(mem_free, "cuMemFree", "_v2", 3020, (CUdeviceptr address), (address))
 *     {
 *         return real(address);
 *     }
 *
 * This exports cuMemFree_v2, and adds a row to the table from which dlsym and cuGetProcAddress
 * answer. One name can have several signatures, so a row also holds the CUDA version that its own
 * came with. In the body, `real` is the driver's function. */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UMT_EXPORT __attribute__((visibility("default")))

#define DRIVER_LIBRARY "libcuda.so.1"

struct hook {
    const char *library, *symbol, *name;
    int since;
    bool per_thread; /* the variant in which stream 0 is the thread's own */
    void *replacement;
    void *_Atomic real;
};

extern struct hook *__start_umt_hooks[], *__stop_umt_hooks[];
#define hook_each(row) \
    for (struct hook **row = __start_umt_hooks; (row) < __stop_umt_hooks; (row)++)

/* Set while this thread does umtune's own work; calls that reach a hook then go to the driver. */
extern _Thread_local bool inside_umtune;

/* The library's own function. NULL if that is not loaded, or lacks it. */
void *hook_real(struct hook *hook);
void *hook_symbol(const char *library, const char *symbol);
/* glibc's own. Without a version, the second is the first. */
void *real_dlsym(void *handle, const char *symbol);
void *real_dlvsym(void *handle, const char *symbol, const char *version);
/* The hook to answer either with, or NULL if the answer is not a function that has one. */
void *hook_for_dlsym(void *handle, const char *symbol, const char *version, const void *caller);

/* Names a stream so that every variant of every call takes it for the same one. */
static inline CUstream explicit_stream(CUstream stream, bool per_thread)
{
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#define HOOK_LIST(...) __VA_ARGS__

#define HOOK_BODY(id, parameters)                                                 \
    static CUresult id##_body(CUresult(*real) parameters __attribute__((unused)), \
                              bool per_thread __attribute__((unused)), HOOK_LIST parameters)

#define HOOK_ENTRY(id, entry, name, suffix, since, per_thread, parameters, arguments)              \
    UMT_EXPORT CUresult entry parameters __asm__(name suffix);                                     \
    static struct hook entry##_row = {DRIVER_LIBRARY, name suffix, name, since,                    \
                                      per_thread,     entry,       NULL};                          \
    __attribute__((used, section("umt_hooks"))) static struct hook *entry##_listed = &entry##_row; \
    CUresult entry parameters                                                                      \
    {                                                                                              \
        CUresult(*real) parameters = hook_real(&entry##_row);                                      \
        return real ? id##_body(real, per_thread, HOOK_LIST arguments) : CUDA_ERROR_NOT_SUPPORTED; \
    }

#define HOOK(id, name, suffix, since, parameters, arguments)                      \
    HOOK_BODY(id, parameters);                                                    \
    HOOK_ENTRY(id, id##_entry, name, suffix, since, false, parameters, arguments) \
    HOOK_BODY(id, parameters)

/* For a function with a per-thread variant, whose symbol ends in `variant` ("_ptsz" or "_ptds").
 * The body also gets `per_thread`. */
#define STREAM_HOOK(id, name, suffix, variant, since, parameters, arguments)                    \
    HOOK_BODY(id, parameters);                                                                  \
    HOOK_ENTRY(id, id##_entry, name, suffix, since, false, parameters, arguments)               \
    HOOK_ENTRY(id, id##_thread_entry, name, suffix variant, since, true, parameters, arguments) \
    HOOK_BODY(id, parameters)

/* For a function of another library, with any result. The body finds it by hook_real(&id_row). */
#define FOREIGN_HOOK(type, id, library, symbol, parameters)                                  \
    UMT_EXPORT type id parameters __asm__(symbol);                                           \
    static struct hook id##_row = {library, symbol, symbol, .replacement = id};              \
    __attribute__((used, section("umt_hooks"))) static struct hook *id##_listed = &id##_row; \
    type id parameters
