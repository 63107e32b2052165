/* fake.h: a stand-in for libcuda.so.1, for tests on a machine without a GPU.
 *
 * Device memory is host memory, and work runs as it is submitted. Every kernel of a program takes
 * (address, bytes, umt_access_kind), and adds 1 to each word of a range that it writes. Its time
 * follows from where the range lies. It rejects what NVIDIA's documents say the driver rejects.
 *
 *   FAKE_LOG        a file that gets a line for each call that matters
 *   FAKE_GPU_BYTES  memory of each card (default 1G)     FAKE_GPUS  how many (default 1)
 *   FAKE_SM         compute capability (default 90)      FAKE_CUDA  the driver's, as 12040
 *   FAKE_QUIRKS     words that change its behaviour: see the calls of fake_quirk */
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <stdbool.h>

#include "support/linkage.h"
#include "support/numbers.h"
#include "support/vec.h"

/* For the symbols that cuda.h hides behind a macro, or lacks in some versions. */
#define FAKE_SYMBOL(function, symbol, ...)                                                 \
    __attribute__((visibility("default"))) CUresult function(__VA_ARGS__) __asm__(symbol); \
    CUresult function(__VA_ARGS__)

struct CUctx_st {
    CUdevice device;
    int references;
};

struct CUfunc_st {
    struct CUmod_st *module;
    char *name;
    bool is_instrumented;
    int shared_bytes;
};

/* Holds the driver's one lock to the end of the block. */
#define FAKE_LOCKED __attribute__((cleanup(fake_unlock), unused)) int locked = fake_lock()
int fake_lock(void);
void fake_unlock(const int *locked);

void fake_log(const char *format, ...) UMT_PRINTF(1);
/* Zeroed memory that is never freed, so that a stale handle stays readable. */
void *fake_keep(size_t bytes);
bool fake_quirk(const char *word);
uint64_t fake_card_bytes(void);
CUcontext fake_context(void); /* the current one, if it is active */

enum fake_kind { FAKE_DEVICE, FAKE_HOST, FAKE_MANAGED };

struct fake_range {
    uint64_t address, bytes;
    enum fake_kind kind;
    CUcontext owner; /* NULL for a mapping, which has a `handle` */
    CUmemGenericAllocationHandle handle;
    bool accessible;
};

CUresult fake_allocate(CUdeviceptr *address, size_t bytes, enum fake_kind kind);
struct fake_range *fake_range_at(uint64_t address);
void fake_free_context_memory(CUcontext context);

/* Breaks any capture under way, as a call does that waits (or, in the default mode, may wait). */
CUresult fake_forbid_in_capture(const char *call, bool even_if_relaxed);
bool fake_is_kernel(CUfunction handle);
size_t fake_parameter_bytes(CUfunction function, size_t index); /* 0 past the last */
