/* fake.h: a fake libcuda.so.1, for tests on a machine without a GPU.
 *
 * It is made to catch faults of order and lifetime: data belong to handles (memory.h), and work
 * runs late, in a seeded order (queue.h). Kernels are host functions (kernels.h). It rejects what
 * NVIDIA's documents say the driver rejects.
 *
 *   FAKE_LOG        a file that gets a line for each call that matters, each fault, and each new
 *                   peak of a process: "peak pid=7 host=0 gpu0=4194304"
 *   FAKE_SEED       chooses the order of work (default 0)
 *   FAKE_GPU_BYTES  memory of each card (default 1G)     FAKE_GPUS  how many (default 1)
 *   FAKE_GPU_SPEED  of its memory, in GB/s (default 2500; the link's is 50)
 *   FAKE_HOST_BYTES memory that can be pinned (default: no limit)
 *   FAKE_NODE_BYTES the same, for all that is ever pinned on a named NUMA node
 *   FAKE_SM         compute capability (default 90)      FAKE_CUDA  the driver's, as 12040
 *   FAKE_QUIRKS     words that change its behaviour: see the calls of fake_quirk */
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop
#include <pthread.h>
#include <stdbool.h>

#include "support/linkage.h"
#include "support/numbers.h"
#include "support/vec.h"

/* For the symbols that cuda.h hides behind a macro, or lacks in some versions. */
#define FAKE_SYMBOL(function, symbol, ...)                                                 \
    __attribute__((visibility("default"))) CUresult function(__VA_ARGS__) __asm__(symbol); \
    CUresult function(__VA_ARGS__)

#define FAKE_TRY(call)             \
    do {                           \
        CUresult failure = (call); \
        if (failure)               \
            return failure;        \
    } while (0)

enum { FAKE_MAX_GPUS = 8 };

struct CUctx_st {
    CUdevice device;
    int references;
    uint64_t id;    /* 0 while it is not active; a primary context gets a new one after a reset */
    CUresult error; /* sticky */
    CUstream legacy;
    CUcontext primary; /* of a green context, which is only another name for that one */
};

struct CUfunc_st {
    struct CUmod_st *module;
    char *name;
    bool is_instrumented;
    int shared_bytes;
};

/* Holds the driver's one lock to the end of the block. It nests. The outermost may run work. */
#define FAKE_LOCKED __attribute__((cleanup(fake_unlock), unused)) int locked = fake_lock()
int fake_lock(void);
void fake_unlock(const int *locked);
/* Takes the lock, and runs no work. */
void fake_lock_quietly(void);
/* Both let go of the lock meanwhile, however deeply it is held. */
void fake_yield(void);
void fake_sleep(pthread_cond_t *until, uint64_t at_most_ns);

void fake_log(const char *format, ...) UMT_PRINTF(1);
/* Zeroed memory that is never freed, so that a stale handle stays readable. */
void *fake_keep(size_t bytes);
uint64_t fake_new_id(void);
bool fake_quirk(const char *word);
uint64_t fake_setting(const char *name, uint64_t otherwise);
uint64_t fake_card_bytes(void);
/* Whether the code at this address is the preload library's. */
bool fake_is_umtune(const void *code);

CUresult fake_check_device(CUdevice device);
CUcontext fake_context(void); /* the current one, if it is active */
/* Success if it is active and has met no fault. */
CUresult fake_check_context(CUcontext context);
CUresult fake_check_current(void);

bool fake_is_kernel(CUfunction handle);
