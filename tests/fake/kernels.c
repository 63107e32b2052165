#include "tests/fake/kernels.h"

#include "cli/gpu/traffic.h"
#include "hints/hash.h"
#include "ptxrewrite/instrument.h"
#include "tests/fake/probes.h"
#include "tests/fake/queue.h"
#include "tests/fake/stress_kernels.h"
#include "tracker/drain.h"

/* A sanitizer checks the copies as ranges, which is far quicker than each word by itself. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
increment(uint32_t *words, uint64_t count)
{
    uint32_t copy[4096];
    for (uint64_t part; count; words += part, count -= part) {
        part = UMT_MIN(count, UMT_COUNT(copy));
        memmove(copy, words, part * sizeof *copy);
        for (uint64_t i = 0; i < part; i++)
            copy[i]++;
        memmove(words, copy, part * sizeof *copy);
    }
}

static bool sweep(void **parameters)
{
    uint64_t address = FAKE_PARAMETER(uint64_t, 0), bytes = FAKE_PARAMETER(uint64_t, 1);
    enum umt_access_kind kind = FAKE_PARAMETER(uint64_t, 2);
    fake_sweep(address, bytes, kind);
    if (kind == UMT_READ)
        return true;
    increment(fake_reach(address, bytes, FAKE_WRITE), bytes / sizeof(uint32_t));
    return true;
}

/* The same, after reading the range many times. */
static bool reuse(void **parameters)
{
    for (int pass = 0; pass < 30; pass++)
        fake_sweep(FAKE_PARAMETER(uint64_t, 0), FAKE_PARAMETER(uint64_t, 1), UMT_READ);
    return sweep(parameters);
}

/* As sweep, for the address that it finds at its first parameter. */
static bool follow_pointer(void **parameters)
{
    void *address = fake_touch(FAKE_PARAMETER(uint64_t, 0), sizeof(uint64_t), FAKE_READ);
    return sweep((void *[]){address, parameters[1], parameters[2]});
}

/* Stays until the word at its address reaches its second parameter. */
static bool await_flag(void **parameters)
{
    uint32_t *flag = fake_reach(FAKE_PARAMETER(uint64_t, 0), sizeof *flag, FAKE_READ);
    return __atomic_load_n(flag, __ATOMIC_ACQUIRE) >= FAKE_PARAMETER(uint64_t, 1);
}

static bool drain(void **parameters)
{
    return fake_probe_kernel(UMT_DRAIN_KERNEL, parameters);
}

static bool hash(void **parameters)
{
    uint64_t count = FAKE_PARAMETER(uint64_t, 1);
    const struct umt_hash *words =
        fake_touch(FAKE_PARAMETER(uint64_t, 0), count * sizeof *words, FAKE_READ);
    struct umt_hash sum = {0, 0};
    for (uint64_t i = 0; i < count; i++)
        umt_hash_add(&sum, words[i].low, words[i].high, i, FAKE_PARAMETER(uint64_t, 2));
    struct umt_hash *sums =
        fake_reach(FAKE_PARAMETER(uint64_t, 3), UMT_HASH_BLOCKS * sizeof sum, FAKE_WRITE);
    memset(sums, 0, UMT_HASH_BLOCKS * sizeof sum);
    sums[UMT_HASH_BLOCKS - 1] = sum;
    return true;
}

/* It only takes time, by the bytes that all its threads would move. */
static bool traffic(void **parameters)
{
    const struct umt_traffic_args *args = parameters[0];
    struct fake_work *work = fake_running();
    uint64_t threads = (uint64_t)work->kernel.gridDimX * work->kernel.blockDimX;
    uint64_t bytes = threads * args->steps * (args->scattered ? 32 : sizeof(uint32_t));
    work->clock_ns += fake_pass_ns(args->address, args->bytes, FAKE_READ) * bytes / args->bytes;
    return true;
}

/* A row is the kernel's name, its host function, and the size of each parameter. */
static const struct fake_kernel kernels[] = {
    {UMT_DRAIN_KERNEL, drain, {sizeof(struct umt_drain_args)}},
    {UMT_HASH_KERNEL, hash, {8, 8, 8, 8}},
    {UMT_TRAFFIC_KERNEL, traffic, {sizeof(struct umt_traffic_args)}},
    {"reuse", reuse, {8, 8, 8}},
    {"follow_pointer", follow_pointer, {8, 8, 8}},
    {"await_flag", await_flag, {8, 8, 8}},
    {"stress_fill", fake_stress_fill, {8, 8, 4}},
    {"stress_update", fake_stress_update, {sizeof(struct update)}},
    {"stress_indirect", fake_stress_indirect, {8}},
    {"stress_resident", fake_stress_resident, {8, 8, 8}},
};

const struct fake_kernel *fake_kernel_of(CUfunction function)
{
    static const struct fake_kernel other = {"", sweep, {8, 8, 8}};
    const char *suffix = strstr(function->name, UMT_INSTRUMENTED_SUFFIX);
    size_t length = suffix ? (size_t)(suffix - function->name) : strlen(function->name);
    for (size_t i = 0; i < UMT_COUNT(kernels); i++)
        if (strncmp(kernels[i].name, function->name, length) == 0 && !kernels[i].name[length])
            return &kernels[i];
    return &other;
}
