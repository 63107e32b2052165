#include "tests/probes/rig.h"

#include "ptxrewrite/instrument.h"
#include "support/file.h"

enum { BLOCK_THREADS = 256, LONGEST_WAIT_SECONDS = 8 };

struct rig rig;
static struct umt_error err;

static void require(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(UMT_EXIT_FAILURE);
}

void rig_must(CUresult result, const char *call)
{
    require(umt_driver_check(&rig.cu, result, call, &err));
}

CUmodule rig_load(const char *path)
{
    struct umt_text image = {0};
    struct umt_instrumented probed = {0};
    require(umt_file_read(path, UMT_PTX_MAX_BYTES, &image, &err));
    bool is_cubin = image.length && image.chars[0] == '\x7f';
    require(is_cubin || umt_instrument(image.chars, image.length, &probed, &err));
    CUmodule module;
    MUST(cuModuleLoadData(&module, is_cubin ? image.chars : probed.ptx.chars));
    umt_instrumented_free(&probed);
    umt_text_free(&image);
    return module;
}

void rig_start(const char *ptx_path)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    require(umt_driver_start(&rig.cu, &err));
    CUcontext context;
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    rig.module = rig_load(ptx_path);
    for (unsigned i = 0; i < 2; i++) {
        MUST(cuStreamCreate(&rig.streams[i], CU_STREAM_DEFAULT));
        MUST(cuMemAlloc(&rig.out[i], RIG_ELEMENTS * sizeof(float)));
    }
    MUST(cuMemAlloc(&rig.in, RIG_ELEMENTS * sizeof(float)));
    MUST(cuMemAlloc(&rig.index, RIG_ELEMENTS * sizeof(uint32_t)));
}

void rig_count(struct umt_counters_options options, bool watch)
{
    MUST(cuCtxSynchronize());
    umt_counters_destroy(rig.counters);
    rig.counters = umt_counters_create(&rig.cu, &options, &err);
    require(rig.counters);
    CUdeviceptr buffers[] = {rig.out[0], rig.out[1], rig.in, rig.index};
    for (size_t i = 0; watch && i < UMT_COUNT(buffers); i++)
        umt_counters_watch(rig.counters, buffers[i], RIG_ELEMENTS * sizeof(float));
}

uint32_t rig_index(uint32_t i, uint32_t n)
{
    return (umt_mix(i) >> 32) * n >> 32;
}

void rig_fill(uint32_t n)
{
    float *values = umt_calloc(n, sizeof *values);
    uint32_t *index = umt_calloc(n, sizeof *index);
    for (uint32_t i = 0; i < n; i++) {
        values[i] = (float)(i % 1024);
        index[i] = rig_index(i, n);
    }
    MUST(cuMemcpyHtoD(rig.in, values, n * sizeof *values));
    MUST(cuMemcpyHtoD(rig.index, index, n * sizeof *index));
    free(values);
    free(index);
}

void rig_launch(const struct rig_launch *launch, struct umt_probe_args *args)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", launch->kernel, args ? UMT_INSTRUMENTED_SUFFIX : "");
    CUfunction function;
    MUST(cuModuleGetFunction(&function, rig.module, name));
    uint32_t n = launch->n;
    void *parameters[] = {&rig.out[launch->stream], &rig.in, &rig.index, &n, args};
    MUST(cuLaunchKernel(function, umt_ceil_div(launch->threads, BLOCK_THREADS), 1, 1, BLOCK_THREADS,
                        1, 1, 0, rig.streams[launch->stream], parameters, NULL));
}

struct umt_counted_launch rig_begin(const struct rig_launch *launch)
{
    struct umt_counted_launch counted = {.launch_id = launch->launch_id,
                                         .stream = rig.streams[launch->stream],
                                         .capturing = launch->capturing,
                                         .threads = launch->threads};
    umt_counters_begin(rig.counters, &counted);
    return counted;
}

void rig_end(const struct umt_counted_launch *counted)
{
    require(umt_counters_end(rig.counters, counted, &err));
}

void rig_launch_counted(const struct rig_launch *launch)
{
    struct umt_counted_launch counted = rig_begin(launch);
    rig_launch(launch, &counted.args);
    rig_end(&counted);
}

struct umt_counts rig_take(void)
{
    struct umt_counts counts;
    double deadline = umt_monotonic_seconds() + LONGEST_WAIT_SECONDS;
    while (!umt_counters_poll(rig.counters, &counts)) {
        if (umt_monotonic_seconds() > deadline) {
            MUST(cuCtxSynchronize());
            require(umt_fail(&err, "a launch ended without a result"));
        }
    }
    return counts;
}

void rig_drop(struct umt_counts *counts)
{
    free(counts->spans);
    free(counts->accesses);
}
