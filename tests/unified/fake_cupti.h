/* fake_cupti.h: how a test program scripts the fake CUPTI.
 *
 * The fake keeps the order of calls that NVIDIA's headers demand, and like the real one it delivers
 * only what was enabled, into buffers that it is lent. Variables:
 *   FAKE_CUPTI_FAIL="FUNCTION CODE [TIMES]"  makes that function fail, always or at first
 *   FAKE_CUPTI_OLD_RECORDS=1                 gives the shorter records of CUDA 12.7 and before */
#pragma once

#include <cupti_activity.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

struct fake_cupti {
    void (*page)(const CUpti_ActivityUnifiedMemoryCounter2 *record);
    void (*kernel)(const char *name, uint64_t start_ns, uint64_t end_ns);
    void (*drop)(size_t records);
    void (*leave_incomplete)(void); /* a record that the GPU has not finished */
};

/* That of the library which UMTUNE_CUPTI names; NULL if it names none. */
static inline const struct fake_cupti *fake_cupti_find(void)
{
    const char *path = getenv("UMTUNE_CUPTI");
    return path ? dlsym(dlopen(path, RTLD_NOW), "fake_cupti") : NULL;
}

static inline uint64_t fake_cupti_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
