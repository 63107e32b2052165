/* rig.h: the kernels of kernels.cu on a real GPU, probed, without the preload library.
 * A failed call ends the program. */
#pragma once

#include "tracker/counters.h"

#define RIG_ELEMENTS (UINT64_C(1) << 27)

#define MUST(call) rig_must(rig.cu.call, #call)

struct rig {
    struct umt_driver cu;
    CUmodule module;
    CUstream streams[2];
    struct umt_counters *counters;
    CUdeviceptr out[2], in, index; /* each of RIG_ELEMENTS */
};

struct rig_launch {
    const char *kernel;
    uint32_t threads, n;
    unsigned stream; /* it writes the `out` of the same number */
    bool capturing;
    uint64_t launch_id;
};

extern struct rig rig;

void rig_must(CUresult result, const char *call);
void rig_start(const char *ptx_path);
/* PTX gets probes; a cubin must have them. */
CUmodule rig_load(const char *path);
/* Makes new counters. They are not told of the buffers unless `watch` is set. */
void rig_count(struct umt_counters_options options, bool watch);
/* Fills in[i] with i % 1024, and index[i] with rig_index(i, n). */
void rig_fill(uint32_t n);
uint32_t rig_index(uint32_t i, uint32_t n);

/* Runs the instrumented kernel if `args` is given. */
void rig_launch(const struct rig_launch *launch, struct umt_probe_args *args);
struct umt_counted_launch rig_begin(const struct rig_launch *launch);
void rig_end(const struct umt_counted_launch *counted);
void rig_launch_counted(const struct rig_launch *launch);
/* Waits for the next result. */
struct umt_counts rig_take(void);
void rig_drop(struct umt_counts *counts);
