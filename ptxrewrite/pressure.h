/* pressure.h: how many registers a kernel needs at once, roughly, without assembling it. */
#pragma once

#include "ptxrewrite/parser.h"

/* In 32-bit registers. Each is taken to live from its first mention to its last. */
unsigned umt_register_pressure(const struct umt_function *function);
