/* kernel_module.h: compile one kernel with probes, and load it beside the program's module. */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "tracker/compiler.h"

/* A kernel of the program, and what it was built from. */
struct umt_kernel_origin {
    const char *name;
    CUmodule loaded;
    struct umt_text ptx;   /* of this kernel alone; see ptxrewrite/standalone.h */
    struct umt_error lack; /* if that is empty, why */
    char *options;         /* of the assembler; may be NULL */
};

struct umt_kernel_copy {
    CUfunction function;       /* NULL if there is none */
    char *untraced;            /* then, why */
    CUmodule own_module;       /* NULL if it has none */
    bool repeatable;           /* see ptxrewrite/address_dependence.h */
    umt_fields address_fields; /* the bytes of parameters that take part in that */
};

/* Takes the copy that the kernel's own module holds, or else makes one. It lets go of the tracker's
 * mutex meanwhile. */
struct umt_kernel_copy umt_kernel_copy_load(struct umt_tracker *tracker,
                                            const struct umt_kernel_origin *origin);
/* Leaves its module loaded. */
void umt_kernel_copy_free(struct umt_kernel_copy *copy);
