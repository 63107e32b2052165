/* time_probes KERNELS.ptx [OTHER...]: what probes and their drain cost on a GPU, beside the plain
 * kernel. Each other build of the same kernels adds a column of ratios. */
#include <math.h>
#include <stdio.h>

#include "ptxrewrite/instrument.h"
#include "tests/probes/rig.h"

enum { REPEATS = 3, SMALL_LAUNCHES = 1000, GATHERED = 1 << 25 };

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

struct times {
    double plain, instrumented, drain;
};

/* Keeps the stream busy while the timed work is queued, so that the host's part is left out. */
static void hold_stream(void)
{
    rig_launch(&(struct rig_launch){"grid_stride", 256, .n = 1 << 16}, NULL);
}

static struct times time_kernel(const struct rig_launch *launch)
{
    struct times best = {INFINITY, INFINITY, INFINITY};
    for (unsigned i = 0; i < REPEATS; i++) {
        hold_stream();
        mark(0);
        rig_launch(launch, NULL);
        mark(1);
        best.plain = fmin(best.plain, microseconds(0, 1));
        struct umt_counted_launch counted = rig_begin(launch);
        hold_stream();
        mark(0);
        rig_launch(launch, &counted.args);
        mark(1);
        rig_end(&counted);
        mark(2);
        struct umt_counts counts = rig_take();
        rig_drop(&counts);
        best.instrumented = fmin(best.instrumented, microseconds(0, 1));
        best.drain = fmin(best.drain, microseconds(1, 2));
    }
    return best;
}

static void print_row(const struct rig_launch *launch, const CUmodule *modules, int count)
{
    for (int i = 0; i < count; i++) {
        rig.module = modules[i];
        struct times times = time_kernel(launch);
        if (i == 0)
            printf("%-12s %10u %9.1f %9.1f %9.1f %4d %4d", launch->kernel, launch->n, times.plain,
                   times.instrumented, times.drain, registers(launch->kernel, ""),
                   registers(launch->kernel, UMT_INSTRUMENTED_SUFFIX));
        printf(" %6.2f", times.instrumented / times.plain);
    }
    printf("\n");
    rig.module = modules[0];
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
    if (argc < 2)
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
        {"tiled_gemm", 1024 * 1024, .n = 1024},
        {"stencil", 2048 * 2048, .n = 2048},
        {"rows", 4096, .n = 4096},
        {"columns", 4096, .n = 4096},
        {"scale", 1 << 18, .n = 1 << 18},
        {"scale", 1 << 22, .n = 1 << 22},
        {"triad", 256, .n = 256},
    };
    rig_start(argv[1]);
    rig_fill(GATHERED);
    rig_count((struct umt_counters_options){0}, true);
    for (size_t i = 0; i < UMT_COUNT(events); i++)
        MUST(cuEventCreate(&events[i], CU_EVENT_DEFAULT));
    CUmodule *modules = umt_calloc(argc, sizeof *modules);
    for (int i = 1; i < argc; i++)
        modules[i - 1] = i == 1 ? rig.module : rig_load(argv[i]);
    printf("kernel                n  plain us probed us  drain us registers  ratio\n");
    for (size_t i = 0; i < UMT_COUNT(launches); i++)
        print_row(&launches[i], modules, argc - 1);
    free(modules);
    time_small_launches(256);
    time_small_launches(1 << 16);
    return UMT_EXIT_OK;
}
