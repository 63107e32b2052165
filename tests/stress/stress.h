/* stress.h: a seeded random CUDA program that checks every word of its data against a model.
 *
 * It runs unchanged on the fake driver and on a GPU. Each thread has its own buffers and streams,
 * so a seed gives each thread the same calls in every run. */
#pragma once

#include <cuda.h>
#include <pthread.h>
#include <stdbool.h>

#include "support/linkage.h"
#include "support/numbers.h"
#include "tests/stress/kernels.h"

enum { MAX_THREADS = 4, BUFFERS = 10, STREAMS = 4, LOOPS = 2, MAX_STEPS = 8 };
enum { STAGING_TILES = 256 };

/* What --skip can leave out, to narrow down a failure. */
enum feature {
    THREADS,
    POOLS,
    MAPPINGS,
    HIDDEN_POINTERS,
    COPIES,
    GRAPHS,
    GATES,
    RESIDENTS,
    FEATURES
};
#define FEATURE_NAMES "threads|pools|mappings|hidden-pointers|copies|graphs|gates|residents"

struct buffer {
    enum { PLAIN, POOLED, MAPPED } kind;
    CUdeviceptr allocation, data; /* the tiles may start inside the allocation */
    uint64_t bytes, tiles;
    struct tile *model;
    CUstream stream; /* where it was last used; NULL if it is only ever read */
};

struct span {
    struct buffer *buffer;
    uint64_t first, tiles;
};

struct step {
    enum { FILL, UPDATE, INDIRECT, MEMSET, COPY } kind;
    struct span to, from; /* `from` may have no buffer */
    CUstream stream;
    uint32_t value, passes;
    const struct buffer *decoy; /* what the pointer to `to` is biased into, or NULL */
    CUdeviceptr job;            /* where an INDIRECT step's pointers are kept */
};

struct loop {
    struct step steps[MAX_STEPS];
    unsigned count; /* 0 if there is no loop */
    CUdeviceptr jobs;
    CUgraphExec graph; /* may be NULL */
};

struct worker {
    uint64_t seed, random;
    unsigned number, threads;
    struct buffer buffers[BUFFERS], *constant; /* the last is shared by all threads */
    struct loop loops[LOOPS];
    CUstream streams[STREAMS]; /* the first two do not wait for the legacy stream */
    CUevent event, passed;     /* for any order; for the end of a wait at the gate */
    uint32_t *staging;
    struct gate *gate;
    _Atomic uint64_t closed_at_ns; /* 0 while the gate is open */
};

extern struct setup {
    uint64_t budget;
    bool uses[FEATURES];
    CUcontext context;
    CUfunction fill, update, indirect, resident;
    /* Held for writing while a stream waits for this thread, or is captured, and for reading around
     * calls that may wait for the whole context: CUDA does not promise that the two can meet. */
    pthread_rwlock_t context_lock;
} setup;

extern _Thread_local struct worker *self;

_Noreturn void fail(const char *format, ...) UMT_PRINTF(1);
void must(CUresult result, const char *call);
#define MUST(call) must(call, #call)
#define MUST_BUT_MAY_WAIT(call)                     \
    do {                                            \
        pthread_rwlock_rdlock(&setup.context_lock); \
        must(call, #call);                          \
        pthread_rwlock_unlock(&setup.context_lock); \
    } while (0)

uint64_t draw(uint64_t least, uint64_t most);
bool one_in(uint64_t times);
CUstream any_stream(void);

/* buffers.c */
void allocate(struct buffer *buffer, uint64_t tiles);
/* From a pool, with no call that may wait, and not yet filled. */
void allocate_in_stream(struct buffer *buffer, uint64_t tiles, CUstream stream);
void release(struct buffer *buffer);
void release_in_stream(struct buffer *buffer);
/* Makes the stream wait for the buffer's last use. */
void use(struct buffer *buffer, CUstream stream);
CUdeviceptr address_of(struct span span);
struct span whole(struct buffer *buffer);
struct span part_of(struct buffer *buffer, uint64_t tiles);
void upload(struct span span);
void check(struct span span);

/* steps.c */
struct step random_step(void);
struct update job_of(const struct step *step);
void launch(CUfunction kernel, unsigned blocks, CUstream stream, void **parameters);
void submit(const struct step *step, CUstream stream);
CUgraphNode add_node(const struct step *step, CUgraph graph, CUgraphNode after);
/* What else a step needs: its order in the stream, and its effect on the model. */
void account_for(const struct step *step, CUstream stream);
void run_step(const struct step *step);

/* loops.c */
void make_loop(struct loop *loop);
void run_loop(struct loop *loop);
void change_loop(struct loop *loop);
void drop_loop(struct loop *loop);
bool loop_uses(const struct loop *loop, const struct buffer *buffer);

/* program.c */
void open_worker(void);
void close_worker(void);
void run_program(void);
