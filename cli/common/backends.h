/* backends.h: which back end a command takes when none is named, and which it may run. All other
 * code asks plans/backend.h for a property. */
#pragma once

#include "plans/backend.h"
#include "support/error.h"

/* `run`, and the run without a plan that `tune` must beat. */
#define UMT_DEFAULT_RUN_BACKEND UMT_BACKEND_MOVING
/* `record`, `sweep` of a program, and the runs that find a program's sizes and times. Nothing
 * moves under it, so each launch's time belongs to one placement. */
#define UMT_DEFAULT_RECORD_BACKEND UMT_BACKEND_PINNED
/* `predict`, `--dry-run`, `--emit-code`, and `tune` for a recording that asked for managed memory.
 * No default runs it. */
#define UMT_DEFAULT_ADVICE_BACKEND UMT_BACKEND_MANAGED

/* Fails, naming the variable, if UMTUNE_NO_MANAGED forbids it. */
bool umt_backend_allowed(enum umt_backend backend, struct umt_error *err);
