// chain.cu: a chain of bf16 matrix products, each with 128 MiB of weights of its own.
//
// It is a plain CUDA program, which knows nothing of umtune. It prints the time of each pass and a
// checksum of the result as JSON, and fails if two passes differ.
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "support/numbers.h"
#include "support/size.h"

namespace
{

using Value = __nv_bfloat16;
constexpr size_t WIDTH = 8192, WEIGHTS = WIDTH * WIDTH;
constexpr unsigned BLOCKS = 2048, BLOCK_THREADS = 256;
constexpr uint64_t MOST_ROWS = 1 << 17;

[[noreturn]] void fail(const char *doing, const char *why)
{
    fprintf(stderr, "umtune-chain: cannot %s: %s\n", doing, why);
    exit(UMT_EXIT_FAILURE);
}

void check(cudaError_t status, const char *doing)
{
    if (status != cudaSuccess)
        fail(doing, cudaGetErrorString(status));
}

void check(cublasStatus_t status, const char *doing)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        fail(doing, cublasGetStatusString(status));
}

template <typename Item> Item *allocate(size_t count)
{
    Item *array;
    check(cudaMalloc(&array, count * sizeof(Item)), "allocate");
    return array;
}

__device__ uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93;
    value = (value ^ (value >> 32)) * 0xd6e8feb86659fd93;
    return value ^ (value >> 32);
}

__global__ void fill(Value *values, size_t count, uint64_t seed, float bound)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += BLOCKS * BLOCK_THREADS)
        values[i] = __float2bfloat16(int32_t(scramble(seed << 32 | i)) * 0x1p-31f * bound);
}

// A sum of integers does not depend on the order of the threads.
__global__ void add_hashes(const Value *values, size_t count, unsigned long long *total)
{
    unsigned long long sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += BLOCKS * BLOCK_THREADS)
        sum += scramble(i << 16 | __bfloat16_as_ushort(values[i]));
    atomicAdd(total, sum);
}

// Their variance of 1 / WIDTH keeps the activations' size steady through any number of layers.
void fill_weights(Value *weights, size_t layer)
{
    fill<<<BLOCKS, BLOCK_THREADS>>>(weights, WEIGHTS, layer + 1, std::sqrt(3.0f / WIDTH));
}

struct Chain {
    size_t rows, layers;
    bool refill; // one array holds each layer's weights in turn
    cublasHandle_t blas;
    unsigned long long *total;
    Value *input, *output;
    std::vector<Value *> weights;

    Chain(size_t rows, size_t layers, bool refill) : rows(rows), layers(layers), refill(refill)
    {
        check(cublasCreate(&blas), "start cuBLAS");
        total = allocate<unsigned long long>(1);
        input = allocate<Value>(rows * WIDTH);
        output = allocate<Value>(rows * WIDTH);
        for (size_t layer = 0; layer < (refill ? 1 : layers); layer++) {
            weights.push_back(allocate<Value>(WEIGHTS));
            fill_weights(weights.back(), layer);
        }
    }

    void multiply(const Value *matrix)
    {
        const float one = 1, zero = 0;
        check(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, WIDTH, int(rows), WIDTH, &one, matrix,
                           CUDA_R_16BF, WIDTH, input, CUDA_R_16BF, WIDTH, &zero, output,
                           CUDA_R_16BF, WIDTH, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
              "multiply");
        std::swap(input, output);
    }

    double timed_pass()
    {
        fill<<<BLOCKS, BLOCK_THREADS>>>(input, rows * WIDTH, 0, 1);
        check(cudaDeviceSynchronize(), "make the input");
        double start = umt_monotonic_seconds();
        for (size_t layer = 0; layer < layers; layer++) {
            if (refill)
                fill_weights(weights[0], layer);
            multiply(weights[refill ? 0 : layer]);
        }
        check(cudaDeviceSynchronize(), "run a pass");
        return umt_monotonic_seconds() - start;
    }

    uint64_t checksum()
    {
        uint64_t sum;
        check(cudaMemset(total, 0, sizeof sum), "clear the checksum");
        add_hashes<<<BLOCKS, BLOCK_THREADS>>>(input, rows * WIDTH, total);
        check(cudaGetLastError(), "launch");
        check(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost), "read the checksum");
        return sum;
    }
};

bool parse_positive(const char *text, uint64_t *value)
{
    return umt_count_parse(text, value, nullptr) && *value > 0;
}

} // namespace

int main(int argc, char **argv)
{
    uint64_t rows, layers, passes, checksum = 0;
    bool refill = argc == 5 && strcmp(argv[4], "--refill") == 0;
    if (argc != 4 + refill || !parse_positive(argv[1], &rows) || rows > MOST_ROWS ||
        !parse_positive(argv[2], &layers) || !parse_positive(argv[3], &passes)) {
        fprintf(stderr,
                "usage: umtune-chain ROWS LAYERS PASSES [--refill]\n"
                "Each is at least 1, and ROWS at most %" PRIu64 ". --refill gives the same\n"
                "checksum in the memory of one layer.\n",
                MOST_ROWS);
        return UMT_EXIT_USAGE;
    }
    Chain chain(rows, layers, refill);
    printf("{\"pass_seconds\": [");
    for (uint64_t pass = 0; pass < passes; pass++) {
        printf("%s%.6f", pass ? ", " : "", chain.timed_pass());
        uint64_t previous = std::exchange(checksum, chain.checksum());
        if (pass && checksum != previous)
            fail("repeat the result", "two passes have different checksums");
    }
    printf("], \"checksum\": \"%016" PRIx64 "\"}\n", checksum);
    return UMT_EXIT_OK;
}
