/* image.h: look inside what a program hands the driver as a module: the runtime's wrapper, a
 * fatbin (plain, zstd or LZ4), a cubin or PTX text.
 *
 * The driver's calls give no size, so `size` may be SIZE_MAX: the image's own headers then rule. */
#pragma once

#include "support/error.h"
#include "support/text.h"

/* Appends the newest PTX that a card of this compute capability (90) can run. Fails with the
 * reason and the compiler flag that cures it. Only that one entry is unpacked. */
bool umt_image_ptx(const void *image, size_t size, unsigned compute_capability,
                   struct umt_text *ptx, struct umt_error *err);

enum umt_managed_verdict { UMT_MANAGED_ABSENT, UMT_MANAGED_DECLARED, UMT_MANAGED_UNKNOWN };

/* Whether code that the driver may pick for such a card (0: for any card) declares a __managed__
 * variable. `why` names the variable, or what could not be read. */
enum umt_managed_verdict umt_image_managed(const void *image, size_t size,
                                           unsigned compute_capability, struct umt_error *why);
