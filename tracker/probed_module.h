/* probed_module.h: PTX with probes, from the cache or else from the rewriter. */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "support/error.h"
#include "support/text.h"

#define UMT_NO_MEMORY_FOR_PROBES "the host has too little memory to add probes; use `umtune nvcc`"

enum umt_probed_form {
    UMT_PROBED_WHOLE,      /* see ptxrewrite/instrument.h */
    UMT_PROBED_STANDALONE, /* see ptxrewrite/standalone.h */
};

/* Its strings lie in `storage`, for the caller to free in any case. */
struct umt_probed_module {
    struct umt_text storage;
    const char *variables;  /* their names, each followed by a space */
    const char *repeatable; /* the first `umt_repeatable`, as text; "" if there is none */
    const char *warning;    /* of accesses that have no probe; "" if all have */
    const char *ptx;        /* "" if the module has had probes since it was built */
};

bool umt_probed_module_get(const struct umt_text *original, enum umt_probed_form form,
                           struct umt_probed_module *module, struct umt_error *err);
/* Those of `repeatable`, for the caller to free. */
umt_fields umt_probed_module_fields(const struct umt_probed_module *module);
