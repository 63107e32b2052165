/* probed_module.h: a module's PTX with probes, from the cache or else from the rewriter. */
#pragma once

#include "support/error.h"
#include "support/text.h"

/* Its strings lie in `storage`, for the caller to free in any case. */
struct umt_probed_module {
    struct umt_text storage;
    const char *variables;  /* the names of its __device__ variables, each followed by a space */
    const char *repeatable; /* likewise its `umt_repeatable` kernels: parameters, colon, name */
    const char *warning;    /* of accesses that have no probe; "" if all have */
    const char *ptx;        /* "" if the module has had probes since it was built */
};

bool umt_probed_module_get(const struct umt_text *original, struct umt_probed_module *module,
                           struct umt_error *err);
