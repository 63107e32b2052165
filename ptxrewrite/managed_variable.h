/* managed_variable.h: find a __managed__ variable in one cubin or one PTX text.
 *
 * The driver gives such a variable managed memory when it loads the module, with no call that a
 * hook could see. */
#pragma once

#include <stddef.h>

#include "support/error.h"

enum umt_managed_verdict { UMT_MANAGED_ABSENT, UMT_MANAGED_DECLARED, UMT_MANAGED_UNKNOWN };

/* `size` may be SIZE_MAX. */
enum umt_managed_verdict umt_cubin_managed(const void *cubin, size_t size, struct umt_error *why);
enum umt_managed_verdict umt_ptx_managed(const char *ptx, size_t length, struct umt_error *why);
