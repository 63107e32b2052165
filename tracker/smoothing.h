/* smoothing.h: take the sampling's noise out of a launch's pages, since noise does not compress.
 *
 * Neighbouring pages of one allocation whose counts differ by no more than chance get their mean.
 * Which pages were touched, in which ways, and each allocation's totals stay as they are. */
#pragma once

#include "recording/live.h"

void umt_smooth_pages(struct umt_page_use *pages, size_t count, const struct umt_live *live);
