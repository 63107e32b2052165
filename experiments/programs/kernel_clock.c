/* kernel_clock.c: how long a process keeps the GPU busy with kernels, by CUPTI.
 *
 * The driver loads this through CUDA_INJECTION64_PATH, so it times a program alike with and without
 * umtune, and counts umtune's own kernels too. At exit it writes the seconds with and without those
 * to the file that UMTUNE_KERNEL_CLOCK names. Kernels that overlap count once. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/cupti.h"
#include "support/numbers.h"
#include "support/vec.h"
#include "tracker/drain.h"

enum { BUFFER_BYTES = 1 << 20 };

struct interval {
    uint64_t start_ns, end_ns;
    bool is_umtunes;
};

static struct umt_cupti cupti;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* CUPTI delivers from its own thread */
static UMT_VEC(struct interval) kernels;

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = umt_calloc(1, BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                                 size_t used_bytes)
{
    (void)context, (void)stream, (void)bytes;
    pthread_mutex_lock(&lock);
    CUpti_Activity *record = NULL;
    while (cupti.cuptiActivityGetNextRecord(buffer, used_bytes, &record) == CUPTI_SUCCESS) {
        /* Later versions of this record only add fields. */
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->start &&
            kernel->end > kernel->start)
            umt_vec_push(
                &kernels,
                ((struct interval){kernel->start, kernel->end,
                                   kernel->name && strcmp(kernel->name, UMT_DRAIN_KERNEL) == 0}));
    }
    pthread_mutex_unlock(&lock);
    free(buffer);
}

static int by_start(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static double busy_seconds(bool with_umtunes)
{
    qsort(kernels.items, kernels.count, sizeof *kernels.items, by_start);
    uint64_t busy = 0, reached = 0;
    umt_vec_each (kernel, &kernels) {
        if (kernel->is_umtunes && !with_umtunes)
            continue;
        if (kernel->end_ns > reached)
            busy += kernel->end_ns - UMT_MAX(kernel->start_ns, reached);
        reached = UMT_MAX(reached, kernel->end_ns);
    }
    return (double)busy / 1e9;
}

static void write_total(void)
{
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    const char *path = getenv("UMTUNE_KERNEL_CLOCK");
    pthread_mutex_lock(&lock);
    FILE *out = path && kernels.count ? fopen(path, "we") : NULL;
    if (out) {
        fprintf(out, "%.9f %.9f\n", busy_seconds(true), busy_seconds(false));
        fclose(out);
    }
    pthread_mutex_unlock(&lock);
}

/* The driver calls this from cuInit. */
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    struct umt_driver cu;
    struct umt_error err;
    if (!umt_driver_open(&cu, NULL, &err) || !umt_cupti_open(&cupti, &cu, &err))
        fprintf(stderr, "kernel clock: %s\n", err.message);
    else if (cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) != CUPTI_SUCCESS ||
             cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS)
        fputs("kernel clock: CUPTI does not trace kernels here; is a profiler running?\n", stderr);
    else
        atexit(write_total);
    return 1;
}
