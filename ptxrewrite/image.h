/* image.h: look inside what a program hands the driver as a module: the runtime's wrapper, a
 * fatbin (plain, zstd or LZ4), a cubin or PTX text.
 *
 * The driver's calls give no size, so `size` may be SIZE_MAX: the image's own headers then rule. */
#pragma once

#include "ptxrewrite/assembler_options.h"
#include "ptxrewrite/managed_variable.h"

/* What decides which of an image's code the driver runs. */
struct umt_image_user {
    unsigned compute_capability; /* 90 */
    bool ignores_machine_code;   /* as under CUDA_FORCE_PTX_JIT */
    const char *jit_options;     /* for where the driver compiles, as ptxas would take them */
};

/* Gives the PTX of the code that would run: what the best machine code for the card was built from,
 * or without such code, the newest that the card can run. Other PTX may be another program. Fails
 * with the reason and the compiler flag that cures it. */
bool umt_image_ptx(const void *image, size_t size, const struct umt_image_user *user,
                   struct umt_ptx_source *source, struct umt_error *err);

/* Whether code that the driver may pick for such a card (0: for any card) declares a __managed__
 * variable. `why` names the variable, or what could not be read. */
enum umt_managed_verdict umt_image_managed(const void *image, size_t size,
                                           unsigned compute_capability, struct umt_error *why);
