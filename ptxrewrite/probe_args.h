/* probe_args.h: the last parameter of a probed twin, passed by value. */
#pragma once

#include <stdint.h>

struct umt_probe_args {
    uint64_t counters;
};
