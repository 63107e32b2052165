/* doctor_trial.h: a real run under the preload library, to see whether a use of umtune works.
 *
 * The program fills a small array, which lies in host memory, runs two kernels over it, and checks
 * the result. It asks for no managed memory. */
#pragma once

#include "plans/backend.h"
#include "support/error.h"

/* The message says what went wrong, in the words of the loader or the library if they have any. */
bool umt_doctor_trial(enum umt_backend backend, bool probes, struct umt_error *err);
/* What `umtune doctor --program` runs. */
bool umt_doctor_program(struct umt_error *err);
