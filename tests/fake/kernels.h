/* kernels.h: kernels are host functions, found by name in the table of kernels.c.
 *
 * A kernel with any other name takes (address, bytes, umt_access_kind), and adds 1 to each word of
 * a range that it writes. */
#pragma once

#include "tests/fake/memory.h"

enum { FAKE_MAX_PARAMETERS = 16, FAKE_MAX_PARAMETER_BYTES = 4096 };

struct fake_kernel {
    const char *name;
    /* Does the whole grid's work. False means that it stays resident, and is called again. */
    bool (*run)(void **parameters);
    size_t parameter_bytes[FAKE_MAX_PARAMETERS];
};

const struct fake_kernel *fake_kernel_of(CUfunction function);

#define FAKE_PARAMETER(type, index) (*(const type *)parameters[index])

/* One pass of the running kernel over a range: it faults, or takes its time and gives the data.
 * An instrumented kernel's probes count it. */
void *fake_touch(uint64_t address, uint64_t bytes, enum fake_use use);
/* Real time since the running kernel started. */
uint64_t fake_resident_ns(void);

/* launches.c: a pass that needs no data. `kind` is a umt_access_kind. */
void fake_sweep(uint64_t address, uint64_t bytes, unsigned kind);

struct fake_layout {
    size_t count, bytes, offsets[FAKE_MAX_PARAMETERS], sizes[FAKE_MAX_PARAMETERS];
};

struct fake_layout fake_layout_of(CUfunction function);
