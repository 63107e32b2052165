/* calibrate.c: `umtune calibrate`, time this GPU's link with device and pinned memory alone. */
#include <math.h>
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/common/terminal.h"
#include "cli/gpu/move_costs.h"
#include "cli/gpu/profile_path.h"
#include "cli/gpu/traffic.h"
#include "driver/gpu.h"
#include "hints/mapping.h"
#include "model/machine.h"
#include "plans/policy.h"
#include "support/file.h"
#include "support/numbers.h"

#define HOST_BYTES (2 * UMT_GIB)
/* Past the caches, and within what address translation reaches. */
#define SPAN_BYTES (256 * UMT_MIB)
#define BLOCK_THREADS 256
#define THREAD_STEPS 4
#define LEAST_SECONDS 0.02
#define LEAST_BLOCKS 256
#define MOST_BLOCKS (1 << 24)
#define CHAIN_STEPS 4096
#define QUIET_POINTS 100
#define TRIES 3
#define SIZING_TRIES 2 /* the first may also load the kernel */
/* Scattered reads that are this much slower than at first miss in address translation. */
#define TRANSLATION_SLOWDOWN 1.5

extern const char umt_traffic_ptx[];

struct bench {
    struct umt_driver cu;
    struct umt_error *err;
    bool failed; /* after which nothing more is tried */
    struct umt_host_pool pool;
    struct umt_handle_source source;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUevent start, stop;
    struct umt_mapping *host;
    CUdeviceptr on_host, on_device;
    uint64_t accesses;
};

#define TRY(bench, doing, call)           \
    ((bench)->failed = (bench)->failed || \
                       !umt_driver_check(&(bench)->cu, (bench)->cu.call, doing, (bench)->err))

static const char *output_path;

static const struct umt_option options[] = {
    {"o|output", "FILE", UMT_PROFILE_OUTPUT_HELP, .text = &output_path},
    {0},
};

/* It is of the kind that programs get, since address translation may tell kinds apart. */
static void pin_host_memory(struct bench *bench, struct umt_machine *machine)
{
    bench->host = umt_calloc(1, sizeof *bench->host);
    double start = umt_monotonic_seconds();
    CUresult result = CUDA_SUCCESS;
    while (bench->host->bytes < HOST_BYTES && result == CUDA_SUCCESS)
        result = umt_mapping_append(&bench->source, bench->host, UMT_MAX_CHUNK_BYTES, false);
    machine->pinned_bytes = HOST_BYTES / (umt_monotonic_seconds() - start);
    if (result == CUDA_SUCCESS)
        result = umt_mapping_reserve(&bench->source, bench->host);
    bench->failed = !umt_driver_check(&bench->cu, result, "pin 2 GiB of host memory", bench->err);
    bench->on_host = bench->host->reserved;
}

static void open_bench(struct bench *bench, struct umt_machine *machine)
{
    TRY(bench, "make a context", cuDevicePrimaryCtxRetain(&bench->context, bench->source.device));
    TRY(bench, "make a context", cuCtxSetCurrent(bench->context));
    TRY(bench, "load the kernel", cuModuleLoadData(&bench->module, umt_traffic_ptx));
    TRY(bench, "load the kernel",
        cuModuleGetFunction(&bench->kernel, bench->module, UMT_TRAFFIC_KERNEL));
    TRY(bench, "make an event", cuEventCreate(&bench->start, CU_EVENT_DEFAULT));
    TRY(bench, "make an event", cuEventCreate(&bench->stop, CU_EVENT_DEFAULT));
    TRY(bench, "get 256 MiB of GPU memory", cuMemAlloc(&bench->on_device, SPAN_BYTES));
    if (!bench->failed)
        pin_host_memory(bench, machine);
}

static void close_bench(struct bench *bench)
{
    if (bench->host)
        umt_mapping_destroy(&bench->source, bench->host);
    umt_vec_each (spare, &bench->pool.spare)
        umt_handle_destroy(&bench->source, *spare);
    umt_vec_free(&bench->pool.spare);
    if (bench->context)
        bench->cu.cuDevicePrimaryCtxRelease(bench->source.device); /* and all that was made in it */
}

static void start_clock(struct bench *bench)
{
    TRY(bench, "record an event", cuEventRecord(bench->start, NULL));
}

static double stop_clock(struct bench *bench)
{
    float milliseconds = 0;
    TRY(bench, "record an event", cuEventRecord(bench->stop, NULL));
    TRY(bench, "finish the timed work", cuEventSynchronize(bench->stop));
    TRY(bench, "read a time", cuEventElapsedTime(&milliseconds, bench->start, bench->stop));
    return fmax(1e-6, milliseconds * 1e-3);
}

static double copy_rate(struct bench *bench, CUdeviceptr to, CUdeviceptr from, uint64_t bytes)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        start_clock(bench);
        TRY(bench, "copy", cuMemcpyAsync(to, from, bytes, NULL));
        best = fmax(best, (double)bytes / stop_clock(bench));
    }
    return best;
}

/* Returns its accesses a second. */
static double launch(struct bench *bench, struct umt_traffic_args args, unsigned blocks,
                     unsigned threads)
{
    uint64_t accesses = (uint64_t)args.steps * blocks * threads;
    args.address = bench->on_host;
    args.first = bench->accesses;
    bench->accesses += umt_round_up(accesses, BLOCK_THREADS);
    start_clock(bench);
    TRY(bench, "launch the kernel",
        cuLaunchKernel(bench->kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&args},
                       NULL));
    return (double)accesses / stop_clock(bench);
}

/* Accesses a second to that much host memory: the best of a few launches that run long enough. */
static double access_rate(struct bench *bench, enum umt_traffic_kind kind, bool scattered,
                          uint64_t bytes)
{
    struct umt_traffic_args args = {
        .bytes = bytes, .steps = THREAD_STEPS, .kind = kind, .scattered = scattered};
    double rate = 0, best = 0;
    for (int i = -SIZING_TRIES; i < TRIES; i++) {
        double blocks = LEAST_BLOCKS + rate * LEAST_SECONDS / (THREAD_STEPS * BLOCK_THREADS);
        rate = launch(bench, args, (unsigned)fmin(blocks, MOST_BLOCKS), BLOCK_THREADS);
        best = i < 0 ? 0 : fmax(best, rate);
    }
    return best;
}

/* The slower direction takes its time, and a share of the other's. */
static double update_share(struct bench *bench, const struct umt_machine *machine)
{
    double both =
        1 / (sizeof(uint32_t) * access_rate(bench, UMT_TRAFFIC_UPDATE, false, SPAN_BYTES));
    double slower = 1 / fmin(machine->read_bytes, machine->write_bytes);
    double faster = 1 / fmax(machine->read_bytes, machine->write_bytes);
    return 1 / (1 + fmax(0, both - slower) / faster);
}

/* The CPU learns that the GPU has ended, and then gives it more. */
static double quiet_point_rate(struct bench *bench)
{
    double start = umt_monotonic_seconds();
    for (int i = 0; i < QUIET_POINTS; i++)
        launch(bench, (struct umt_traffic_args){.bytes = SPAN_BYTES}, 1, 1);
    return QUIET_POINTS / (umt_monotonic_seconds() - start);
}

/* Past the reach, the share 1 - reach / footprint of the requests misses. */
static void measure_translation(struct bench *bench, struct umt_machine *machine)
{
    machine->translated_bytes = SPAN_BYTES;
    machine->translations = machine->read_requests;
    for (uint64_t bytes = 2 * SPAN_BYTES; bytes <= HOST_BYTES; bytes *= 2) {
        double rate = access_rate(bench, UMT_TRAFFIC_READ, true, bytes);
        if (rate * TRANSLATION_SLOWDOWN > machine->read_requests)
            machine->translated_bytes = (double)bytes;
        else
            machine->translations = rate * (1 - machine->translated_bytes / (double)bytes);
    }
}

static void measure(struct bench *bench, struct umt_machine *machine)
{
    const uint64_t half = SPAN_BYTES / 2, word = sizeof(uint32_t);
    machine->to_device_bytes = copy_rate(bench, bench->on_device, bench->on_host, SPAN_BYTES);
    machine->to_host_bytes = copy_rate(bench, bench->on_host, bench->on_device, SPAN_BYTES);
    machine->device_bytes = 2 * copy_rate(bench, bench->on_device, bench->on_device + half, half);
    machine->read_bytes = word * access_rate(bench, UMT_TRAFFIC_READ, false, SPAN_BYTES);
    machine->write_bytes = word * access_rate(bench, UMT_TRAFFIC_WRITE, false, SPAN_BYTES);
    machine->read_requests = access_rate(bench, UMT_TRAFFIC_READ, true, SPAN_BYTES);
    machine->write_requests = access_rate(bench, UMT_TRAFFIC_WRITE, true, SPAN_BYTES);
    machine->atomics = access_rate(bench, UMT_TRAFFIC_ATOMIC, true, SPAN_BYTES);
    machine->near_gain = access_rate(bench, UMT_TRAFFIC_READ, true, (uint64_t)machine->near_bytes) /
                         machine->read_requests;
    machine->update_share = update_share(bench, machine);
    struct umt_traffic_args chain = {.bytes = (uint64_t)machine->near_bytes,
                                     .steps = CHAIN_STEPS,
                                     .kind = UMT_TRAFFIC_CHAIN,
                                     .scattered = true};
    machine->round_trips = launch(bench, chain, 1, 1);
    machine->quiet_points = quiet_point_rate(bench);
    measure_translation(bench, machine);
    struct umt_error why;
    if (!bench->failed && !umt_move_costs_measure(&bench->source, machine, &why))
        umt_warn("the costs of moves stay as built in: %s", why.message);
}

static bool find_gpu(struct bench *bench, struct umt_machine *machine)
{
    struct umt_gpu gpu;
    if (!umt_driver_start(&bench->cu, bench->err) ||
        TRY(bench, "find the GPU", cuDeviceGet(&bench->source.device, 0)) ||
        !umt_gpu_describe(&bench->cu, bench->source.device, &gpu, bench->err) ||
        !umt_machine_load(machine, "pcie4", NULL, bench->err))
        return false;
    bench->pool.budget_bytes = 2 * HOST_BYTES;
    bench->source = (struct umt_handle_source){&bench->cu, &bench->pool, bench->source.device,
                                               .numa_node = gpu.host_numa_node};
    snprintf(machine->name, sizeof machine->name, "%s", gpu.name);
    if (gpu.driver_release)
        machine->driver_release = gpu.driver_release;
    return true;
}

/* `selftest` fits that figure, into the same file. */
static void keep_paging_scale(struct umt_machine *machine, const char *path)
{
    struct umt_machine earlier;
    struct umt_error ignored;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        umt_machine_load(&earlier, path, NULL, &ignored) &&
        strcmp(earlier.name, machine->name) == 0)
        machine->paging_scale = earlier.paging_scale;
}

static bool calibrate(struct bench *bench, struct umt_machine *machine, const char *path)
{
    struct umt_output output = {0};
    if (!umt_output_open(&output, path, bench->err))
        return false;
    open_bench(bench, machine);
    measure(bench, machine);
    close_bench(bench);
    umt_machine_print(machine, output.stream);
    bool saved = !bench->failed && umt_output_commit(&output, bench->err);
    umt_output_discard(&output);
    return saved;
}

static void print_result(const struct umt_machine *machine, const char *path, bool as_json)
{
    if (!as_json) {
        umt_machine_print(machine, stdout);
        umt_note("measured, and saved as %s", path);
        return;
    }
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_string(&json, "path", path);
    umt_machine_json(machine, &json);
    umt_json_end(&json);
}

static int run(struct umt_call *call, struct umt_error *err)
{
    struct bench bench = {.err = err};
    struct umt_machine machine;
    if (!find_gpu(&bench, &machine))
        return UMT_EXIT_FAILURE;
    char *path = umt_profile_path(output_path, machine.name, err);
    if (!path)
        return UMT_EXIT_USAGE;
    keep_paging_scale(&machine, path);
    bool ok = calibrate(&bench, &machine, path);
    if (ok)
        print_result(&machine, path, call->json);
    free(path);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_calibrate = {
    .name = "calibrate",
    .summary = "measure this GPU's link, for closer predictions",
    .description = "Times copies, moves, and kernels that use pinned host memory. It takes a "
                   "few seconds and 2 GiB of host memory, and uses no managed memory.",
    .example = "umtune calibrate -o h100.machine\n"
               "umtune predict app.umt --machine h100.machine --oversubscribe 50",
    .options = options,
    .takes = UMT_TAKES_JSON,
    .run = run,
};
