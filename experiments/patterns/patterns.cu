// patterns.cu: four access patterns whose times under Unified Memory others have published.
//
// They run here in plain device memory, to be recorded; docs/model.md sets the predictions beside
// the published times. What those times cover is the phase "timed".
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "support/numbers.h"
#include "support/size.h"
#include "umtune.h"

namespace
{

constexpr unsigned BLOCK_THREADS = 256;
constexpr size_t FLOATS_IN_4_KIB = 1024;

void check(cudaError_t status, const char *doing)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "umtune-patterns: cannot %s: %s\n", doing, cudaGetErrorString(status));
    exit(UMT_EXIT_FAILURE);
}

template <typename Item> Item *allocate(const char *name, size_t count)
{
    Item *array;
    umtune_name(name, nullptr);
    check(cudaMalloc(&array, count * sizeof(Item)), "allocate");
    return array;
}

// To the model, a copy from the host is a write by the CPU.
float *written_by_cpu(const char *name, size_t count)
{
    float *array = allocate<float>(name, count);
    std::vector<float> ones(UMT_MIN(count, 16 * UMT_MIB), 1);
    for (size_t done = 0; done < count; done += ones.size())
        check(cudaMemcpy(array + done, ones.data(),
                         UMT_MIN(ones.size(), count - done) * sizeof(float),
                         cudaMemcpyHostToDevice),
              "copy");
    return array;
}

template <typename Work> void timed(Work work)
{
    umtune_phase_begin("timed");
    work();
    umtune_phase_end();
    check(cudaGetLastError(), "launch");
    check(cudaDeviceSynchronize(), "run the kernels");
}

__device__ size_t thread_number()
{
    return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__global__ void triad(double *a, const double *b, const double *c, size_t count)
{
    for (size_t i = thread_number(); i < count; i += size_t(gridDim.x) * blockDim.x)
        a[i] = b[i] + 3 * c[i];
}

// Three arrays that the CPU never touches, swept in steady state.
void run_triad(size_t bytes)
{
    size_t count = bytes / 3 / sizeof(double);
    double *a = allocate<double>("a", count), *b = allocate<double>("b", count),
           *c = allocate<double>("c", count);
    auto sweep = [&] { triad<<<640, BLOCK_THREADS>>>(a, b, c, count); };
    sweep();
    timed(sweep);
}

__global__ void stencil(const float *in, float *out, size_t side)
{
    size_t column = thread_number(), row = size_t(blockIdx.y) * blockDim.y + threadIdx.y;
    if (row < 1 || column < 1 || row + 1 >= side || column + 1 >= side)
        return;
    float sum = 0;
    for (int down = 0; down < 3; down++)
        for (int right = 0; right < 3; right++)
            sum += 0.1f * (1 + 3 * down + right) * in[(row + down - 1) * side + column + right - 1];
    out[row * side + column] = sum;
}

size_t side_of_square(size_t bytes)
{
    return umt_round_up(uint64_t(std::sqrt(double(bytes / sizeof(float)))), BLOCK_THREADS);
}

void run_2dconv(size_t bytes)
{
    size_t side = side_of_square(bytes / 2);
    float *in = written_by_cpu("in", side * side), *out = written_by_cpu("out", side * side);
    timed([&] { stencil<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(in, out, side); });
}

// Each thread starts `apart` after the one before, and walks in steps of `stride`.
__device__ void multiply(const float *matrix, const float *in, float *out, size_t side,
                         size_t apart, size_t stride)
{
    float sum = 0;
    for (size_t j = 0; j < side; j++)
        sum += matrix[thread_number() * apart + j * stride] * in[j];
    out[thread_number()] += sum;
}

__global__ void along_rows(const float *matrix, const float *in, float *out, size_t side)
{
    multiply(matrix, in, out, side, side, 1);
}

__global__ void along_columns(const float *matrix, const float *in, float *out, size_t side)
{
    multiply(matrix, in, out, side, 1, side);
}

void run_mvt(size_t bytes)
{
    size_t side = side_of_square(bytes);
    float *matrix = written_by_cpu("matrix", side * side);
    float *in = written_by_cpu("in", side), *out = written_by_cpu("out", side);
    timed([&] {
        along_rows<<<side / BLOCK_THREADS, BLOCK_THREADS>>>(matrix, in, out, side);
        along_columns<<<side / BLOCK_THREADS, BLOCK_THREADS>>>(matrix, in, out, side);
    });
}

__global__ void touch_own_part(const float *in, float *out, size_t part)
{
    for (size_t i = thread_number() * part; i < (thread_number() + 1) * part; i += FLOATS_IN_4_KIB)
        out[i] = 2 * in[i] + 1;
}

// A thread's part holds at least one 64 KiB page, so a small run has fewer threads.
void run_parts(size_t bytes)
{
    size_t blocks = UMT_MIN(256, umt_ceil_div(bytes / 2 / UMT_PAGE_BYTES, BLOCK_THREADS));
    size_t threads = blocks * BLOCK_THREADS;
    size_t part = umt_round_up(bytes / 2 / sizeof(float) / threads, FLOATS_IN_4_KIB);
    float *in = allocate<float>("in", part * threads),
          *out = allocate<float>("out", part * threads);
    auto touch = [&] { touch_own_part<<<blocks, BLOCK_THREADS>>>(in, out, part); };
    touch();
    touch();
    timed(touch);
}

const struct {
    const char *name;
    void (*run)(size_t bytes);
} patterns[] = {
    {"triad", run_triad}, {"2dconv", run_2dconv}, {"mvt", run_mvt}, {"parts", run_parts}};

} // namespace

int main(int argc, char **argv)
{
    uint64_t bytes;
    if (argc == 3 && umt_size_parse(argv[2], &bytes, nullptr) && bytes >= UMT_MIB)
        for (const auto &pattern : patterns)
            if (strcmp(argv[1], pattern.name) == 0) {
                pattern.run(bytes);
                return UMT_EXIT_OK;
            }
    fputs("usage: umtune-patterns triad|2dconv|mvt|parts SIZE\n"
          "SIZE is the footprint, from 1MiB up.\n",
          stderr);
    return UMT_EXIT_USAGE;
}
