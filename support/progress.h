/* progress.h: a progress bar on standard error.
 *
 * Work that ends within a second shows nothing. A terminal gets one line that redraws; a log gets
 * a line every half minute. A bar belongs to one thread. */
#pragma once

#include <stdbool.h>

#include "support/linkage.h"

UMT_BEGIN_C

struct umt_progress {
    const char *label;
    double started, next_draw;
    bool on_terminal, drawn;
};

struct umt_progress umt_progress_start(const char *label);
void umt_progress_update(struct umt_progress *bar, double share_done);
void umt_progress_finish(struct umt_progress *bar);

UMT_END_C
