/* instrument.h: add probes to a PTX module.
 *
 * Each kernel stays as it is, and gains an instrumented copy, named with UMT_INSTRUMENTED_SUFFIX,
 * whose last parameter is a `struct umt_probe_args`. So the module runs as before for whoever does
 * not know of the copies, and one that cannot be launched has its original to fall back on. Device
 * functions are probed in place, and count only when a copy has called them. The same copy serves
 * the default mode and `--exact`. */
#pragma once

#include "ptxrewrite/instrumented.h"
#include "support/error.h"
#include "support/numbers.h"

#define UMT_INSTRUMENTED_SUFFIX "__umtune1"

#define UMT_PTX_MAX_BYTES (512 * UMT_MIB)

/* Free *result in any case. An error in the text reads "line N: ...". */
bool umt_instrument(const char *ptx, size_t length, struct umt_instrumented *result,
                    struct umt_error *err);
void umt_instrumented_free(struct umt_instrumented *result);
