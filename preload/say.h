/* say.h: a line for the user, from anywhere in the library. */
#pragma once

#include "support/linkage.h"

void say(const char *format, ...) UMT_PRINTF(1);
