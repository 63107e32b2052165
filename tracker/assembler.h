/* assembler.h: assemble PTX with the toolkit's ptxas, for a driver that is too old to.
 *
 * ptxas is taken from $CUDA_HOME/bin, the PATH or /usr/local/cuda/bin. Results go to the cache,
 * as the driver keeps what it compiles itself. */
#pragma once

#include "support/error.h"
#include "support/text.h"

bool umt_assemble(const char *ptx, unsigned compute_capability, struct umt_text *cubin,
                  struct umt_error *err);
