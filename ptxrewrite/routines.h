/* routines.h: the fixed PTX that probes need, which routines.ptx holds in named sections. */
#pragma once

#include "support/text.h"

/* Of every name that probes add to a module, but for the instrumented kernels. */
#define UMT_ROUTINE_PREFIX "__umtune1_"

/* Appends a section, without its comments and with its constants filled in. */
void umt_routines_paste(struct umt_text *out, const char *section);
