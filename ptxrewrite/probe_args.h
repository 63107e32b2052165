/* probe_args.h: the last parameter of a probed twin, passed by value.
 *
 * It lies in the constant bank, so it costs the twin no registers. Programs built by `umtune nvcc`
 * have this and probe_state.h compiled in: any change but a new last field here needs a new
 * UMT_TWIN_SUFFIX. */
#pragma once

#include <stdint.h>

struct umt_probe_args {
    uint64_t view;  /* a `struct umt_probe_state` on the device, plus slot * UMT_SLOT_STRIDE */
    int32_t pace;   /* a warp counts its nth step with odds of 2^-(log2 n + pace) */
    uint32_t mask;  /* has a leading one for each halving of the first step's odds */
    uint32_t phase; /* shifts the samples, so that they fall elsewhere in the next launch */
};

/* Count every step, and log it. */
#define UMT_PACE_EXACT INT32_MIN
