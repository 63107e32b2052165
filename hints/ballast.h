/* ballast.h: device memory that is held and never used, so that a big card acts as a small one.
 *
 * It is plain device memory, which the driver never evicts. It belongs to the context that was
 * current when it was taken. */
#pragma once

#include "driver/driver.h"
#include "support/numbers.h"

/* Left free on top of what is asked, where a desktop would otherwise run out. */
#define UMT_DISPLAY_HEADROOM (256 * UMT_MIB)

struct umt_ballast;

/* Takes whole blocks of what is really free, until `leave_bytes` remain. If no more than that is
 * free, the ballast is empty. */
struct umt_ballast *umt_ballast_take(const struct umt_driver *cu, uint64_t leave_bytes,
                                     bool drives_display, struct umt_error *err);
/* Both accept NULL. */
uint64_t umt_ballast_bytes(const struct umt_ballast *ballast);
void umt_ballast_release(struct umt_ballast *ballast);
