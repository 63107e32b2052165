/* link.h: the time that a step takes, with some of its data in host memory. */
#pragma once

#include "model/machine.h"
#include "model/steps.h"

/* The share of scattered requests that miss in address translation, when so many blocks in host
 * memory are in lasting use. */
double umt_translation_miss_share(const struct umt_machine *machine, double blocks);
/* What a use costs if its block is on the host. */
double umt_link_seconds(const struct umt_machine *machine, const struct umt_use *use,
                        double miss_share);

/* A step's time with all its data on the device. */
double umt_base_seconds(const struct umt_machine *machine, const struct umt_trace *trace,
                        const struct umt_step *step);

/* The time of a step that keeps the card busy for `base`, and the link for `link`. It is convex,
 * and scales with its arguments, so applied to two sums it bounds the sum over steps from below. */
double umt_overlap(double base, double link);
