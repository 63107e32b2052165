/* Kernels whose traffic is known. rig.c loads their PTX and probes it. */
#include <cstdint>

#define KERNEL extern "C" __global__ void

/* All take the same parameters, of which each uses what it needs. */
#define PARAMETERS float *out, const float *in, const uint32_t *index, uint32_t n

static __device__ uint32_t thread_id()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

KERNEL sweep(PARAMETERS)
{
    if (thread_id() < n)
        out[thread_id()] = in[thread_id()] + 1;
}

KERNEL grid_stride(PARAMETERS)
{
    for (uint32_t i = thread_id(); i < n; i += gridDim.x * blockDim.x)
        out[i] = in[i] + 1;
}

KERNEL vectors(PARAMETERS)
{
    if (thread_id() >= n / 4)
        return;
    float4 v = reinterpret_cast<const float4 *>(in)[thread_id()];
    reinterpret_cast<float4 *>(out)[thread_id()] = {v.x + 1, v.y + 1, v.z + 1, v.w + 1};
}

KERNEL stride(PARAMETERS)
{
    uint32_t i = thread_id() * 32;
    if (i < n)
        out[i] = in[i] + 1;
}

KERNEL gather(PARAMETERS)
{
    if (thread_id() < n)
        out[thread_id()] = in[index[thread_id()]] + 1;
}

KERNEL atomics(PARAMETERS)
{
    if (thread_id() < n)
        atomicAdd(&out[index[thread_id()]], 1.0f);
}

/* Every third thread loads, under a predicate, into the register that held the address. */
KERNEL predicated(PARAMETERS)
{
    if (thread_id() >= n)
        return;
    uint64_t address = reinterpret_cast<uint64_t>(in + thread_id());
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @!p ld.global.u32 %0, [%0]; }"
                 : "+l"(address)
                 : "r"(thread_id() % 3));
    if (thread_id() % 3 == 0)
        out[thread_id()] = __uint_as_float(address) + 1;
}

/* Odd warps pass shared memory, which must not be counted. */
static __device__ __noinline__ float fetch(const float *address)
{
    return *address;
}

__device__ float (*volatile fetch_pointer)(const float *) = fetch;

KERNEL functions(PARAMETERS)
{
    __shared__ float staged[1024];
    if (thread_id() >= n)
        return;
    bool through_shared = thread_id() / 32 % 2;
    if (through_shared)
        staged[threadIdx.x] = in[thread_id()];
    const float *source = through_shared ? staged + threadIdx.x : in + thread_id();
    out[thread_id()] = (blockIdx.x % 2 ? fetch(source) : fetch_pointer(source)) + 1;
}

/* Threads past the end copy nothing, from an address that is not there. */
KERNEL async_copy(PARAMETERS)
{
    __shared__ float staged[1024];
    bool inside = thread_id() < n;
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2; cp.async.wait_all;"
                 :
                 : "r"(uint32_t(__cvta_generic_to_shared(staged + threadIdx.x))),
                   "l"(in + thread_id()), "r"(inside ? 4 : 0)
                 : "memory");
#else
    staged[threadIdx.x] = inside ? in[thread_id()] : 0;
#endif
    if (inside)
        out[thread_id()] = staged[threadIdx.x] + 1;
}

/* Each warp walks one page, a line at a time. */
KERNEL walk(PARAMETERS)
{
    uint32_t first = thread_id() / 32 * 16384 + thread_id() % 32;
    for (uint32_t i = first; i < n && i < first + 16384; i += 32)
        out[i] = in[i] + 1;
}

KERNEL triad(PARAMETERS)
{
    if (thread_id() < n)
        out[thread_id()] = in[thread_id()] + 3 * __uint_as_float(index[thread_id()]);
}

KERNEL hot_table(PARAMETERS)
{
    uint32_t state = thread_id();
    float sum = 0;
    for (int i = 0; i < 256; i++) {
        state = state * 1664525 + 1013904223;
        sum += in[state >> 18];
    }
    out[thread_id()] = sum;
}

KERNEL gemm(PARAMETERS)
{
    uint32_t row = thread_id() / n, column = thread_id() % n;
    const float *a = in, *b = in + n * n;
    float sum = 0;
    for (int k = 0; k < int(n); k++)
        sum += a[size_t{row} * n + k] * b[size_t(k) * n + column];
    out[thread_id()] = sum;
}

KERNEL stencil(PARAMETERS)
{
    uint32_t row = thread_id() / n, column = thread_id() % n;
    if (row == 0 || column == 0 || row >= n - 1 || column == n - 1)
        return;
    float sum = 0;
    for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
            sum += in[size_t(row + i) * n + column + j];
    out[thread_id()] = sum;
}

/* A few threads, each along a row, with a store that keeps the loads from overlapping. */
KERNEL rows(PARAMETERS)
{
    for (uint32_t j = 0; j < n; j++)
        out[thread_id()] += in[thread_id() * n + j] * __uint_as_float(index[j]);
}

KERNEL columns(PARAMETERS)
{
    for (uint32_t j = 0; j < n; j++)
        out[thread_id()] += in[j * n + thread_id()] * __uint_as_float(index[j]);
}

/* All threads want the same word at once. */
KERNEL scale(PARAMETERS)
{
    out[thread_id()] = in[thread_id()] * __uint_as_float(index[0]);
}

KERNEL tiled_gemm(PARAMETERS)
{
    __shared__ float a[16][16], b[16][16];
    uint32_t x = threadIdx.x % 16, y = threadIdx.x / 16;
    uint32_t row = blockIdx.x / (n / 16) * 16 + y, column = blockIdx.x % (n / 16) * 16 + x;
    float sum = 0;
    for (uint32_t k = 0; k < n; k += 16) {
        a[y][x] = in[row * n + k + x];
        b[y][x] = in[(n + k + y) * n + column];
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += a[y][i] * b[i][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}
