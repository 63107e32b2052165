/* modules.h: the program's modules, and the instrumented copies of their kernels.
 *
 * A module is loaded as the program asked. A kernel's copy is compiled at the kernel's first use,
 * into a module of its own. Only a module whose kernels cannot do without it, or one that the
 * program wants loaded eagerly, is loaded with probes in its own place. */
#pragma once

#include "tracker/kernel_module.h"

struct umt_module;

/* Only with probes. */
CUresult umt_modules_load(struct umt_tracker *tracker, struct umt_loader *loader);
/* Tells which module a library became in a context. `library` may be NULL. */
void umt_modules_alias(struct umt_tracker *tracker, struct umt_context *context, CUlibrary library,
                       CUmodule loaded);

/* The copy of a kernel in the current context. It lasts while the mutex is held. */
const struct umt_kernel_copy *umt_modules_copy(struct umt_tracker *tracker,
                                               struct umt_context *context, CUmodule loaded,
                                               const char *kernel);
/* Makes objects of the module's __device__ variables, once one of its kernels has a copy. They end
 * with the module. */
void umt_modules_add_variables(struct umt_tracker *tracker, struct umt_context *context,
                               CUmodule loaded);

/* Unloading waits for the GPU, so it is a step of its own, to be taken with no lock held. The first
 * may return NULL, which the second accepts. */
struct umt_module *umt_modules_forget(struct umt_tracker *tracker, void *handle);
void umt_module_unload_copies(const struct umt_driver *cu, struct umt_module *module);

/* Forgets what ends with a context. */
void umt_modules_drop_context(struct umt_tracker *tracker, const struct umt_context *context);
