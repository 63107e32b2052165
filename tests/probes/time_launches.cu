// time_launches COUNT: the wall time of a small launch, queued and awaited, and the memory that the
// process holds after each fifth of the queued ones. Prints JSON. Run it bare, and under umtune.
#include <sys/resource.h>

#include <chrono>

#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 1 << 16, BLOCK = 256, PARTS = 5, AWAITED = 5000;

__global__ void increment(unsigned *words)
{
    words[blockIdx.x * blockDim.x + threadIdx.x]++;
}

static double microseconds_each(unsigned *words, unsigned count, bool awaited)
{
    auto start = std::chrono::steady_clock::now();
    for (unsigned i = 0; i < count; i++) {
        increment<<<WORDS / BLOCK, BLOCK>>>(words);
        if (awaited || i + 1 == count)
            CUDA(cudaDeviceSynchronize());
    }
    std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    return taken.count() / count;
}

static long peak_resident_kib()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    int part = argc == 2 ? std::atoi(argv[1]) / int(PARTS) : 0;
    if (part <= 0) {
        std::fprintf(stderr, "usage: time_launches COUNT, of at least %u\n", PARTS);
        return 2;
    }
    unsigned *words = named_zeros<unsigned>("words", WORDS);
    microseconds_each(words, 1, true);
    std::printf("{\"awaited_us\": %.2f, \"resident_kib\": [",
                microseconds_each(words, AWAITED, true));
    double queued = 0;
    for (unsigned i = 0; i < PARTS; i++) {
        queued += microseconds_each(words, part, false) / PARTS;
        std::printf("%s%ld", i ? ", " : "", peak_resident_kib());
    }
    std::printf("], \"queued_us\": %.2f}\n", queued);
    REQUIRE(all_equal(words, WORDS, 1 + AWAITED + PARTS * part));
}
