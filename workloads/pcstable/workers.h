/* workers.h: a host thread for each GPU, with its stream and its arrays. */
#pragma once

#include "workloads/pcstable/kernels.h"

/* workers.c has their names and groups. */
enum pc_array {
    PC_OBSERVATIONS,
    PC_CORRELATIONS,
    PC_EVEN_SLAB,
    PC_ODD_SLAB,
    PC_ROUNDED_SLAB,
    PC_NEIGHBOURHOODS,
    PC_ADJACENCY,
    PC_ARCS,
    PC_SEPARATORS,
    PC_SETS,
    PC_P_VALUES,
    PC_SET_P_VALUES,
    PC_ARRAY_COUNT
};

struct pc_worker {
    size_t number;
    int card;
    cudaStream_t stream;
    void *arrays[PC_ARRAY_COUNT];
    size_t bytes[PC_ARRAY_COUNT];
    uint64_t peak_bytes;
};

struct pc_team {
    struct pc_worker workers[PC_MOST_GPUS];
    size_t count;
};

/* Runs on the worker's thread with its card current. Its stream is awaited afterwards. */
typedef void pc_task(struct pc_worker *worker, size_t item, void *context);

void pc_team_open(struct pc_team *team, const struct pc_gpus *gpus);
/* Frees all arrays, and returns the most bytes that they took on one card. */
uint64_t pc_team_close(struct pc_team *team);
/* Once on each worker, whose number is the item. */
void pc_team_each(struct pc_team *team, pc_task *task, void *context);
/* Items 0 to count - 1 wait in one queue for the next worker that is free. */
void pc_team_drain(struct pc_team *team, const char *label, size_t count, pc_task *task,
                   void *context);

/* The array, with room for `count` items. Its content is lost if it has to grow. */
void *pc_worker_reserve(struct pc_worker *worker, enum pc_array array, size_t count, size_t size);
void pc_worker_release(struct pc_worker *worker, enum pc_array array);
void pc_worker_release_all(struct pc_worker *worker);

/* These go on the worker's stream. */
void pc_worker_copy(const struct pc_worker *worker, void *to, const void *from, size_t count,
                    size_t size);
void pc_worker_clear_separators(const struct pc_worker *worker, const struct pc_band *band);
/* To the band's rows of `results`. Separators come with p-values, if `results` keeps them. */
void pc_worker_fetch_adjacency(const struct pc_worker *worker, const struct pc_band *band,
                               const struct pc_band *results);
void pc_worker_fetch_separators(const struct pc_worker *worker, const struct pc_band *band,
                                const struct pc_band *results);
