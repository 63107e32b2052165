/* managed.h: the `managed` back end: a plan's advice and prefetches, made through the driver.
 *
 * Only the driver's _v2 calls are used, whose signatures are the same for every runtime. A call
 * that fails is warned of once and changes nothing but speed. The caller serialises all calls, and
 * has the program's context current. */
#pragma once

#include "driver/driver.h"
#include "plans/advice.h"

struct umt_managed {
    const struct umt_driver *cu;
    CUdevice device;
    struct umt_adviser *adviser;
    FILE *dry_run; /* NULL, or where calls are printed in place of being made */
    void (*warn)(void *listener, const char *message);
    void *listener;
    bool has_warned;
};

/* Fails, with the cure, on a card that cannot page. */
bool umt_managed_check(const struct umt_driver *cu, CUdevice device, struct umt_error *err);

/* The one place where umtune asks for managed memory. It refuses under the lock. */
CUresult umt_managed_allocate(const struct umt_managed *managed, CUdeviceptr *address,
                              size_t bytes);
/* For all managed memory, whoever asked for it. */
void umt_managed_allocated(struct umt_managed *managed, const struct umt_subject *subject,
                           uint64_t address);
/* As umt_adviser_launch. The stream must not be capturing, and must not be 0: name the default. */
void umt_managed_launching(struct umt_managed *managed, const char *kernel, const uint64_t *pointed,
                           size_t pointed_count, CUstream stream);
