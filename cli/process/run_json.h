/* run_json.h: the figures of one run, as --json-file gets them. */
#pragma once

#include <stdio.h>

#include "cli/process/outcome.h"
#include "plans/settings.h"

void umt_run_print_json(const struct umt_call *call, const struct umt_settings *settings,
                        const struct umt_outcome *outcome, FILE *out);
