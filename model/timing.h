/* timing.h: give a trace's steps the times of another run of the program, made without probes. */
#pragma once

#include "model/steps.h"

/* Applies to the steps and allocations from the given ones on: those of the latest recording. */
bool umt_timing_adopt(struct umt_trace *trace, size_t first_step, size_t first_allocation,
                      const char *path, struct umt_error *err);
