/* standalone.h: one instrumented kernel as a module of its own, to be loaded beside the program's.
 *
 * So only the kernels that run are compiled, and one that fails costs no other its trace. The
 * program's module keeps its variables: this one reaches them by their addresses, which the loader
 * writes into the array UMT_VARIABLE_TABLE. */
#pragma once

#include "ptxrewrite/instrument.h"
#include "ptxrewrite/outline.h"

#define UMT_VARIABLE_TABLE "__umtune_variables"

/* Whether some kernel may need what only its own module has: the addresses of its functions, or
 * texture references. It takes no more than a search through the text. */
bool umt_ptx_needs_whole_module(const char *ptx, size_t length);

/* Appends the kernel and all that it refers to, each on the line where it was. */
bool umt_standalone_extract(const struct umt_outline *module, const char *kernel,
                            struct umt_text *ptx, struct umt_error *err);

/* As umt_instrument, for what was extracted. The result has no original kernel, and its `variables`
 * are those of the table, in order. */
bool umt_standalone_instrument(const char *ptx, size_t length, struct umt_instrumented *result,
                               struct umt_error *err);
