#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/size.h"
#include "tests/stress/stress.h"

extern const char umt_stress_ptx[];

static const char usage[] =
    "usage: stress [--scale SIZE] [--seed FIRST] [--seeds COUNT] [--skip FEATURE]...\n"
    "It holds about three times SIZE (default 16M, at least 1M), so give it that as its budget.\n"
    "Features: " FEATURE_NAMES "\n";

struct setup setup = {16 * UMT_MIB, .context_lock = PTHREAD_RWLOCK_INITIALIZER};
_Thread_local struct worker *self;

/* With no exit handlers: they might wait for a stream that waits for another thread. */
void fail(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    flockfile(stderr);
    if (self)
        fprintf(stderr, "seed %" PRIu64 ", thread %u: ", self->seed, self->number);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _exit(1);
}

void must(CUresult result, const char *call)
{
    const char *name = NULL;
    if (!result)
        return;
    (void)cuGetErrorName(result, &name);
    fail("error %d (%s) from %s", result, name ? name : "no name", call);
}

uint64_t draw(uint64_t least, uint64_t most)
{
    return least + umt_mix(++self->random) % (most - least + 1);
}

bool one_in(uint64_t times)
{
    return draw(1, times) == 1;
}

CUstream any_stream(void)
{
    return self->streams[draw(0, STREAMS - 1)];
}

static void *run_worker(void *worker)
{
    self = worker;
    open_worker();
    run_program();
    close_worker();
    return NULL;
}

/* Opens a gate that has been shut too long, so that a hang ends as a failure. */
static void watch(struct worker *workers, pthread_t thread)
{
    for (;;) {
        struct timespec until = {.tv_sec = time(NULL) + 2};
        if (pthread_timedjoin_np(thread, NULL, &until) == 0)
            return;
        for (unsigned i = 0; i < workers->threads; i++) {
            uint64_t since = workers[i].closed_at_ns;
            if (since && umt_monotonic_ns() > since + STRESS_PATIENCE_NS / 2)
                __atomic_store_n(&workers[i].gate->is_open, 1, __ATOMIC_RELEASE);
        }
    }
}

static void run_seed(uint64_t seed, struct gate *gates)
{
    static struct worker first, workers[MAX_THREADS];
    struct buffer constant;
    pthread_t threads[MAX_THREADS];
    first = (struct worker){.seed = seed, .random = umt_mix(seed)};
    self = &first;
    open_worker();
    allocate(&constant, draw(1, setup.budget / 4 / TILE_BYTES));
    MUST(cuStreamSynchronize(constant.stream));
    constant.stream = NULL;

    unsigned count = setup.uses[THREADS] && !one_in(3) ? (unsigned)draw(2, MAX_THREADS) : 1;
    for (unsigned i = 0; i < count; i++) {
        workers[i] = (struct worker){seed,  draw(0, UINT64_MAX - 1), i + 1,
                                     count, .constant = &constant,   .gate = &gates[i]};
        if (pthread_create(&threads[i], NULL, run_worker, &workers[i]))
            fail("cannot start a thread");
    }
    for (unsigned i = 0; i < count; i++)
        watch(workers, threads[i]);

    MUST(cuCtxSynchronize());
    constant.stream = any_stream();
    check(whole(&constant));
    release(&constant);
    close_worker();
    printf("seed %" PRIu64 " is right\n", seed);
}

static bool parse(int argc, char **argv, uint64_t *first, uint64_t *count)
{
    static const struct option options[] = {{"scale", required_argument, NULL, 'b'},
                                            {"seed", required_argument, NULL, 'f'},
                                            {"seeds", required_argument, NULL, 'n'},
                                            {"skip", required_argument, NULL, 's'},
                                            {0}};
    memset(setup.uses, true, sizeof setup.uses);
    for (int option, feature; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's' && umt_choice_parse(optarg, FEATURE_NAMES, &feature, NULL))
            setup.uses[feature] = false;
        else if (!(option == 'b' && umt_size_parse(optarg, &setup.budget, NULL)) &&
                 !(option == 'f' && umt_count_parse(optarg, first, NULL)) &&
                 !(option == 'n' && umt_count_parse(optarg, count, NULL)))
            return false;
    }
    return optind == argc && setup.budget >= UMT_MIB;
}

int main(int argc, char **argv)
{
    uint64_t first = 0, count = 1;
    if (!parse(argc, argv, &first, &count)) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    CUdevice device;
    CUmodule module;
    struct gate *gates;
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&setup.context, device));
    MUST(cuCtxSetCurrent(setup.context));
    MUST(cuModuleLoadData(&module, umt_stress_ptx));
    MUST(cuModuleGetFunction(&setup.fill, module, "stress_fill"));
    MUST(cuModuleGetFunction(&setup.update, module, "stress_update"));
    MUST(cuModuleGetFunction(&setup.indirect, module, "stress_indirect"));
    MUST(cuModuleGetFunction(&setup.resident, module, "stress_resident"));
    MUST(cuMemHostAlloc((void **)&gates, MAX_THREADS * sizeof *gates, CU_MEMHOSTALLOC_DEVICEMAP));
    for (uint64_t seed = first; seed < first + count; seed++)
        run_seed(seed, gates);
    MUST(cuCtxSynchronize());
    return 0;
}
