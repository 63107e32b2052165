/* emit_code.h: a plan as CUDA calls, for a program that wants its hints built in.
 *
 * The code is C and C++, for CUDA 12 and 13: up to two small functions for each object. */
#pragma once

#include "plans/plan.h"

/* The recording of the program says which objects there are, and how large. */
bool umt_emit_code(const struct umt_plan *plan, const char *recording, FILE *out,
                   struct umt_error *err);
