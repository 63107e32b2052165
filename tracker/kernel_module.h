/* kernel_module.h: compile one kernel with probes, and load it beside the program's module. */
#pragma once

#include "ptxrewrite/outline.h"
#include "tracker/compiler.h"

struct umt_kernel_copy {
    CUfunction function;         /* NULL if there is none */
    char *untraced;              /* then, why */
    bool repeatable;             /* see ptxrewrite/address_dependence.h */
    uint64_t address_parameters; /* the parameters that take part in that */
};

/* A kernel of the program, and what it was built from. */
struct umt_kernel_origin {
    const char *name;
    CUmodule loaded;
    const struct umt_outline *outline;
    const char *options; /* of the assembler; may be NULL */
};

/* Returns the new module, if it came to one. If `copy->function` stays NULL, *err says why. */
CUmodule umt_kernel_module_load(struct umt_tracker *tracker, struct umt_context *context,
                                const struct umt_kernel_origin *origin,
                                struct umt_kernel_copy *copy, struct umt_error *err);
/* For a kernel whose own module holds its copy: only finds out whether it is repeatable. */
void umt_kernel_module_analyse(const struct umt_kernel_origin *origin,
                               struct umt_kernel_copy *copy);
