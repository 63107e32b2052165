/* instrumented.h: a module with probes, and what was found on the way. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/text.h"
#include "support/vec.h"

struct umt_skipped_site {
    size_t line;
    char *reason;
};

/* Some bytes of a kernel's parameter. A lambda, with all that it captures, is one parameter. */
struct umt_field {
    uint32_t parameter, begin, end; /* `end` may lie past the parameter's */
};

#define UMT_WHOLE_PARAMETER UINT32_MAX /* as an end */

typedef UMT_VEC(struct umt_field) umt_fields;

/* A kernel whose addresses depend on its launch alone; see address_dependence.h. */
struct umt_repeatable {
    char *kernel;
    umt_fields fields;
};

struct umt_instrumented {
    struct umt_text ptx;
    size_t sites;
    UMT_VEC(struct umt_skipped_site) skipped;
    UMT_VEC(struct umt_repeatable) repeatable;
    UMT_VEC(char *) variables; /* the module's __device__ variables */
    bool had_probes;           /* it was instrumented at build time, and `ptx` is a copy */
};
