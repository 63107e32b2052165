/* environment.h: the variables that put a program under the preload library. */
#pragma once

#include "plans/settings.h"

struct umt_environment {
    const char *library;
    struct umt_settings settings;
};

/* The library's path as LD_PRELOAD can hold it, which may be a link in `temp_dir`; or NULL. The
 * caller frees it. */
char *umt_environment_library(const char *temp_dir, struct umt_error *err);
/* A child's `prepare`, for a struct umt_environment. */
void umt_environment_enter(const void *context);
