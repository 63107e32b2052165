/* time_probes KERNELS.ptx: what a twin and its drain cost on a GPU, beside the plain kernel. */
#include <math.h>
#include <stdio.h>

#include "ptxrewrite/instrument.h"
#include "tests/probes/rig.h"

enum { REPEATS = 5, SMALL_LAUNCHES = 1000, GATHERED = 1 << 25 };

static CUevent events[3];

static double microseconds(unsigned from, unsigned to)
{
    float milliseconds;
    MUST(cuEventSynchronize(events[to]));
    MUST(cuEventElapsedTime(&milliseconds, events[from], events[to]));
    return 1e3 * milliseconds;
}

static void mark(unsigned event)
{
    MUST(cuEventRecord(events[event], rig.streams[0]));
}

static int registers(const char *kernel, const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", kernel, suffix);
    CUfunction function;
    int count;
    MUST(cuModuleGetFunction(&function, rig.module, name));
    MUST(cuFuncGetAttribute(&count, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    return count;
}

static void time_kernel(const struct rig_launch *launch)
{
    double plain = INFINITY, twin = INFINITY, drain = INFINITY;
    for (unsigned i = 0; i < REPEATS; i++) {
        mark(0);
        rig_launch(launch, NULL);
        mark(1);
        plain = fmin(plain, microseconds(0, 1));
        struct umt_counted_launch counted = rig_begin(launch);
        mark(0);
        rig_launch(launch, &counted.args);
        mark(1);
        rig_end(&counted);
        mark(2);
        struct umt_counts counts = rig_take();
        rig_drop(&counts);
        twin = fmin(twin, microseconds(0, 1));
        drain = fmin(drain, microseconds(1, 2));
    }
    printf("%-12s %10u %10.1f %10.1f %6.2f %8.1f %4d %4d\n", launch->kernel, launch->n, plain, twin,
           twin / plain, drain, registers(launch->kernel, ""),
           registers(launch->kernel, UMT_TWIN_SUFFIX));
}

static void time_small_launches(uint32_t threads)
{
    struct rig_launch launch = {"sweep", threads, .n = threads};
    double start = umt_monotonic_seconds();
    for (unsigned i = 0; i < SMALL_LAUNCHES; i++)
        rig_launch(&launch, NULL);
    MUST(cuCtxSynchronize());
    double plain = umt_monotonic_seconds();
    for (unsigned i = 0; i < SMALL_LAUNCHES; i++)
        rig_launch_counted(&launch);
    MUST(cuCtxSynchronize());
    double probed = umt_monotonic_seconds();
    for (unsigned i = 0; i < SMALL_LAUNCHES; i++) {
        struct umt_counts counts = rig_take();
        rig_drop(&counts);
    }
    printf("a launch of %u threads: %.1f us plain, %.1f us probed and drained\n", threads,
           (plain - start) * 1e6 / SMALL_LAUNCHES, (probed - plain) * 1e6 / SMALL_LAUNCHES);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return UMT_EXIT_USAGE;
    const struct rig_launch launches[] = {
        {"triad", RIG_ELEMENTS, .n = RIG_ELEMENTS},
        {"grid_stride", 1 << 18, .n = RIG_ELEMENTS},
        {"vectors", RIG_ELEMENTS / 4, .n = RIG_ELEMENTS},
        {"gather", GATHERED, .n = GATHERED},
        {"atomics", GATHERED, .n = GATHERED},
        {"hot_table", 1 << 20, .n = 1 << 14},
        {"gemm", 2048 * 2048, .n = 2048},
        {"stencil", 8192 * 8192, .n = 8192},
        {"functions", GATHERED, .n = GATHERED},
        {"grid_stride", 256, .n = 1 << 20},
        {"triad", 1 << 20, .n = 1 << 20},
        {"triad", 1 << 16, .n = 1 << 16},
        {"gemm", 256 * 256, .n = 256},
    };
    rig_start(argv[1]);
    rig_fill(GATHERED);
    rig_count((struct umt_counters_options){0}, true);
    for (size_t i = 0; i < UMT_COUNT(events); i++)
        MUST(cuEventCreate(&events[i], CU_EVENT_DEFAULT));
    printf("kernel                n   plain us    twin us  ratio drain us registers\n");
    for (size_t i = 0; i < UMT_COUNT(launches); i++)
        time_kernel(&launches[i]);
    time_small_launches(256);
    time_small_launches(1 << 16);
    return UMT_EXIT_OK;
}
