/* ping_pong: a small Unified Memory program, in which the CPU and the GPU take turns.
 *
 * It may run on shared cards, so it asks for managed memory only where no-managed mode will serve
 * it from pinned memory. `ping_pong plain` stops after one cudaMalloc, to show that hooks work. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <umtune.h>

constexpr size_t MIB = 1 << 20, COUNT = 8 * MIB / sizeof(int), MARK = 5 * MIB / sizeof(int);

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "ping_pong: failed: %s\n", what);
    exit(1);
}

#define CUDA(call) require((call) == cudaSuccess, #call)

/* With the library preloaded, the first cuMemAllocManaged in the process is its hook. */
static bool is_behind_the_lock()
{
    const char *forbidden = getenv("UMTUNE_NO_MANAGED");
    Dl_info owner;
    return forbidden && strcmp(forbidden, "1") == 0 &&
           dladdr(dlsym(RTLD_DEFAULT, "cuMemAllocManaged"), &owner) &&
           strstr(owner.dli_fname, "libumtune-preload");
}

extern "C" __global__ void add(int *sums, const int *terms)
{
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    sums[i] += terms[i];
}

static int *allocate_managed(const char *name)
{
    int *array;
    umtune_name(name, NULL);
    CUDA(cudaMallocManaged(&array, COUNT * sizeof *array));
    return array;
}

static void give_hints(const int *terms)
{
#if CUDART_VERSION >= 13000
    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    CUDA(cudaMemAdvise(terms, COUNT * sizeof *terms, cudaMemAdviseSetReadMostly, gpu));
    CUDA(cudaMemPrefetchAsync(terms, COUNT * sizeof *terms, gpu, 0));
#else
    CUDA(cudaMemAdvise(terms, COUNT * sizeof *terms, cudaMemAdviseSetReadMostly, 0));
    CUDA(cudaMemPrefetchAsync(terms, COUNT * sizeof *terms, 0));
#endif
}

static void take_turns()
{
    int *sums = allocate_managed("sums"), *terms = allocate_managed("terms");
    CUDA(cudaStreamAttachMemAsync(0, sums, 0, cudaMemAttachGlobal));
    CUDA(cudaMemset(sums, 0, COUNT * sizeof *sums));
    for (size_t i = 0; i < COUNT; i++)
        terms[i] = i % 7;
    give_hints(terms);
    for (int turn = 0; turn < 3; turn++) {
        add<<<COUNT / 256, 256>>>(sums, terms);
        CUDA(cudaDeviceSynchronize());
        sums[MARK] = 100;
    }
    for (size_t i = 0; i < COUNT; i++)
        require(sums[i] == (i == MARK ? 100 : 3 * int(i % 7)), "the sums are right");
    CUDA(cudaFree(sums));
    CUDA(cudaFree(terms));
}

int main(int argc, char **)
{
    require(is_behind_the_lock(), "umtune's preload library is loaded, and UMTUNE_NO_MANAGED=1");
    void *plain;
    umtune_name("plain", NULL);
    CUDA(cudaMalloc(&plain, MIB));
    CUDA(cudaFree(plain));
    if (argc == 1)
        take_turns();
    puts("right");
}
