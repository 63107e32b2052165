/* profile_path.h: where `calibrate` and `selftest` write a GPU's machine profile. */
#pragma once

#include "support/error.h"

#define UMT_PROFILE_OUTPUT_HELP \
    "write the profile here, and not where this GPU's recordings find it by themselves"

/* `chosen` if that is not NULL, else this GPU's saved profile, whose folders it makes. The caller
 * frees it. NULL is a wrong call. */
char *umt_profile_path(const char *chosen, const char *gpu_name, struct umt_error *err);
