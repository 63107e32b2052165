/* assembler.h: assemble PTX with the toolkit's ptxas, where the driver cannot.
 *
 * ptxas is taken from $CUDA_HOME/bin, the PATH or /usr/local/cuda/bin. Results go to the cache,
 * as the driver keeps what it compiles itself. */
#pragma once

#include "support/error.h"
#include "support/text.h"

/* `options` are separated by spaces. */
bool umt_assemble(const char *ptx, const char *options, unsigned compute_capability,
                  struct umt_text *cubin, struct umt_error *err);
