// Kernels that depend on their module: its variables, constants, functions and assembler options.
#include <cassert>

#include "checks.cuh"

constexpr int BLOCKS = 64, THREADS = 256, COUNT = BLOCKS * THREADS;

__device__ int total;
__device__ int table[COUNT];
__device__ int *table_end = table + COUNT;
__constant__ int weights[4];

__device__ __noinline__ int weigh(const int *factors, int i)
{
    static int calls;
    return factors[i % 4] + (atomicAdd(&calls, 1) >= COUNT);
}

extern "C" __global__ void fill_table(int *out)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    assert(out);
    out[i] = table[i] = weigh(weights, i) * weights[0];
    atomicAdd(&total, 1);
}

extern "C" __global__ void read_table(int *out)
{
    int i = blockIdx.x * THREADS + threadIdx.x;
    out[i] = table_end[i - COUNT] + total + weigh(weights, i);
}

// The host and two kernels see one copy of each variable, before and after a change.
static void variables()
{
    int *out = named_zeros<int>("variables", COUNT), seen = 0;
    const int twos[] = {2, 2, 2, 2}, threes[] = {3, 3, 3, 3};
    CUDA(cudaMemcpyToSymbol(weights, twos, sizeof twos));
    fill_table<<<BLOCKS, THREADS>>>(out);
    REQUIRE(all_equal(out, COUNT, 4));
    CUDA(cudaMemcpyFromSymbol(&seen, total, sizeof seen));
    REQUIRE(seen == COUNT);
    CUDA(cudaMemcpyToSymbol(weights, threes, sizeof threes));
    read_table<<<BLOCKS, THREADS>>>(out);
    REQUIRE(all_equal(out, COUNT, 4 + COUNT + 3 + 1));
}

extern "C" __global__ void name_architecture(int *out)
{
#ifdef __CUDA_ARCH__
    out[threadIdx.x] = __CUDA_ARCH__ / 10;
#endif
}

static void architecture()
{
    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, name_architecture));
    int *out = named_zeros<int>("architecture", THREADS);
    name_architecture<<<1, THREADS>>>(out);
    REQUIRE(all_equal(out, THREADS, attributes.ptxVersion));
    std::printf("compute_%d\n", attributes.ptxVersion);
}

// Without a rounding mode, only the assembler's option keeps these two from being fused.
extern "C" __global__ void multiply_add(float *out, float factor, float term)
{
    float product;
    asm("mul.f32 %0, %1, %1;" : "=f"(product) : "f"(factor));
    asm("add.f32 %0, %1, %2;" : "=f"(*out) : "f"(product), "f"(term));
}

static void rounding()
{
    float *out = named_zeros<float>("rounding", 1);
    multiply_add<<<1, 1>>>(out, 1 + 0x1p-12f, -(1 + 0x1p-11f));
    std::printf("%a\n", download(out, 1)[0]);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) give_up_registers(int *out)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
#endif
    out[blockIdx.x * THREADS + threadIdx.x] += 1;
}

static void handover()
{
    int *out = named_zeros<int>("handover", COUNT);
    give_up_registers<<<BLOCKS, THREADS>>>(out);
    REQUIRE(all_equal(out, COUNT, 1));
}

#ifdef WITH_POINTERS
__device__ int doubled(int value)
{
    return 2 * value;
}
__device__ int (*chosen)(int) = doubled;

extern "C" __global__ void call_chosen(int *out)
{
    out[threadIdx.x] = chosen(21);
}
#endif

static void pointers()
{
#ifdef WITH_POINTERS
    int *out = named_zeros<int>("pointers", THREADS);
    call_chosen<<<1, THREADS>>>(out);
    REQUIRE(all_equal(out, THREADS, 42));
#endif
}

int main(int argc, char **argv)
{
    const Case cases[] = {CASE(variables), CASE(architecture), CASE(rounding), CASE(handover),
                          CASE(pointers)};
    return run_cases(cases, argc, argv);
}
