/* newer_functions.h: driver functions from a CUDA that is newer than this umtune.
 *
 * The runtime looks up every function as it starts, whether or not the program calls it. So one
 * that might reach memory is wrapped, and stops data from moving only once it is called. */
#pragma once

#include <stdbool.h>

/* Up to this version, the table of hooks has every function that reaches memory, in every
 * signature. */
enum { NEWEST_KNOWN_CUDA = 13050 };

/* What to give the program in place of `function`. */
void *newer_function_wrap(const char *name, void *function, bool replaces_hooked);
