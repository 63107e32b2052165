/* umtune.h: name a program's objects, groups and phases. Header-only, C and C++.
 *
 * Without umtune every call does nothing. Strings are copied. With glibc before 2.34, link -ldl.
 *
 *     umtune_name("edges", "csr");
 *     cudaMalloc(&edges, bytes);
 *
 * SPDX-License-Identifier: Apache-2.0 */
#ifndef UMTUNE_H
#define UMTUNE_H

#include <dlfcn.h>
#include <stddef.h>

/* What the preload library exports as `umtune_annotations_v1`. Programs call the functions below.
 */
struct umtune_annotations {
    void (*name)(const char *name, const char *group);
    void (*name_range)(const void *start, size_t bytes, const char *name, const char *group);
    void (*phase_begin)(const char *name);
    void (*phase_end)(void);
};

static inline const struct umtune_annotations *umtune_annotations_find(void)
{
    /* A failed look-up is slow, so each thread makes it once. */
    static __thread const struct umtune_annotations *found;
    static __thread int looked;
    if (!looked) {
        /* A null handle is RTLD_DEFAULT, which strict C does not declare. */
        found = (const struct umtune_annotations *)dlsym(NULL, "umtune_annotations_v1");
        /* The second call frees the message, which a leak checker might else report. */
        while (!found && dlerror())
            continue;
        looked = 1;
    }
    return found;
}

/* Names this thread's next GPU allocation; allocations of one name are one object. It comes before
 * the allocation because placement is chosen inside it. `group` may be NULL. */
static inline void umtune_name(const char *name, const char *group)
{
    const struct umtune_annotations *umtune = umtune_annotations_find();
    if (umtune)
        umtune->name(name, group);
}

/* Names a part of an existing allocation, such as a piece of a pool, until that allocation is
 * freed or the bytes are named again. */
static inline void umtune_name_range(const void *start, size_t bytes, const char *name,
                                     const char *group)
{
    const struct umtune_annotations *umtune = umtune_annotations_find();
    if (umtune)
        umtune->name_range(start, bytes, name, group);
}

/* Work submitted between these two calls belongs to the phase. Phases nest. */
static inline void umtune_phase_begin(const char *name)
{
    const struct umtune_annotations *umtune = umtune_annotations_find();
    if (umtune)
        umtune->phase_begin(name);
}

static inline void umtune_phase_end(void)
{
    const struct umtune_annotations *umtune = umtune_annotations_find();
    if (umtune)
        umtune->phase_end();
}

#endif
