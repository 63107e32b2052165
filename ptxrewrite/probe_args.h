/* probe_args.h: the last parameter of an instrumented kernel, passed by value.
 *
 * It lies in the constant bank, so it costs the kernel no registers. Programs built by `umtune
 * nvcc` have this and probe_state.h compiled in: any change that keeps its size needs a new
 * UMT_INSTRUMENTED_SUFFIX. */
#pragma once

#include <stdint.h>

struct umt_probe_args {
    uint64_t view;    /* a `struct umt_probe_state` on the device, plus slot * UMT_SLOT_STRIDE */
    int32_t exponent; /* a warp counts its nth access with odds of 2^-(log2 n + exponent) */
    uint32_t mask;    /* has a leading one for each halving of the first access's odds */
    uint32_t sample_offset; /* shifts the samples, so that they fall elsewhere in the next launch */
};

/* Count every warp access, and log it. */
#define UMT_EXPONENT_EXACT INT32_MIN
