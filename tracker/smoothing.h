/* smoothing.h: take the sampling's noise out of a launch's spans, since noise does not compress.
 *
 * The drain joins pages within a block. Here, spans of one allocation whose counts differ by no
 * more than chance get their mean, however far they reach. Which pages were touched, in which ways,
 * and each allocation's totals stay as they are. */
#pragma once

#include "recording/live.h"

void umt_smooth_spans(struct umt_page_use *spans, size_t count, const struct umt_live *live);
