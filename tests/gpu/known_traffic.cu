// Kernels whose traffic is known by construction. test_counts.py holds the same figures.
#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 2 << 20, BLOCK = 256;

__device__ unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

__global__ void add_one(const int *in, int *out, unsigned count)
{
    if (thread_index() < count)
        out[thread_index()] = in[thread_index()] + 1;
}

__global__ void mark_every(int *out, unsigned step)
{
    out[thread_index() * step] = 1;
}

// An odd multiplier permutes the indices, here within the table's first half.
__global__ void gather_half(const int *table, int *out)
{
    out[thread_index()] = table[thread_index() * 2654435761U % (WORDS / 2)] + 1;
}

__global__ void fill_part(int *out, const unsigned *first, int value)
{
    out[*first + thread_index()] = value;
}

__global__ void count_residues(int *bins)
{
    atomicAdd(&bins[thread_index() % 1024], 1);
}

// Every word is held until the last has come, so that the probes' own registers are too many.
template <unsigned HELD> __global__ void hold_words(const int *in, int *out)
{
    int held[HELD], sum = 0;
    for (unsigned i = 0; i < HELD; i++)
        held[i] = static_cast<const volatile int *>(in)[i * blockDim.x + threadIdx.x];
    __syncthreads();
    for (unsigned i = 0; i < HELD; i++)
        sum = sum * held[HELD - 1 - i] + held[i] + 1;
    out[threadIdx.x] = sum;
}

static void sweep()
{
    int *in = named_zeros<int>("sweep.in", WORDS), *out = named_zeros<int>("sweep.out", WORDS);
    add_one<<<WORDS / BLOCK, BLOCK>>>(in, out, WORDS);
    REQUIRE(all_equal(out, WORDS, 1));
}

// One word of every other page.
static void stride()
{
    constexpr unsigned step = 32768;
    int *out = named_zeros<int>("stride.out", WORDS);
    mark_every<<<1, WORDS / step>>>(out, step);
    std::vector<int> words = download(out, WORDS);
    for (unsigned i = 0; i < WORDS; i++)
        REQUIRE(words[i] == (i % step == 0));
}

static void gather()
{
    int *table = named_zeros<int>("gather.table", WORDS),
        *out = named_zeros<int>("gather.out", WORDS);
    gather_half<<<WORDS / BLOCK, BLOCK>>>(table, out);
    REQUIRE(all_equal(out, WORDS, 1));
}

static void atomics()
{
    int *bins = named_zeros<int>("atomics.bins", 1024);
    count_residues<<<WORDS / BLOCK, BLOCK>>>(bins);
    REQUIRE(all_equal<int>(bins, 1024, WORDS / 1024));
}

// The last warp has five live threads, which alone reach the second page.
static void guarded()
{
    constexpr unsigned count = 16384 + 5;
    int *in = named_zeros<int>("guarded.in", 4 * 16384),
        *out = named_zeros<int>("guarded.out", 4 * 16384);
    add_one<<<count / BLOCK + 1, BLOCK>>>(in, out, count);
    REQUIRE(all_equal(out, count, 1) && all_equal(out + count, 1000, 0));
}

static void streams()
{
    int *arrays[] = {named_zeros<int>("streams.left", WORDS),
                     named_zeros<int>("streams.right", WORDS)};
    cudaStream_t lanes[2];
    CUDA(cudaDeviceSynchronize());
    for (cudaStream_t &lane : lanes)
        CUDA(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
    for (int i = 0; i < 8; i++)
        add_one<<<WORDS / BLOCK, BLOCK, 0, lanes[i % 2]>>>(arrays[i % 2], arrays[i % 2], WORDS);
    REQUIRE(all_equal(arrays[0], WORDS, 4) && all_equal(arrays[1], WORDS, 4));
}

// The launches are all alike, but the data send each to another part.
static void wander()
{
    int *out = named_zeros<int>("wander.out", WORDS);
    unsigned *first = named_zeros<unsigned>("wander.first", 1);
    for (unsigned part = 0; part < WORDS; part += WORDS / 4) {
        CUDA(cudaMemcpy(first, &part, sizeof part, cudaMemcpyDefault));
        fill_part<<<WORDS / 4 / BLOCK, BLOCK>>>(out, first, 1);
    }
    REQUIRE(all_equal(out, WORDS, 1));
}

// Many small launches, which take ever fewer samples. The last then repeats, and outweighs them.
static void rows()
{
    constexpr unsigned row = 1000, row_count = 2000, repeats = 8000;
    int *in = named_zeros<int>("rows.in", WORDS), *out = named_zeros<int>("rows.out", WORDS),
        *again = named_zeros<int>("rows.again", WORDS);
    for (unsigned i = 0; i < row_count; i++)
        add_one<<<row / BLOCK + 1, BLOCK>>>(in + i * row, out + i * row, row);
    for (unsigned i = 0; i < row_count + repeats; i++) {
        int *part = again + std::min(i, row_count - 1) * row;
        add_one<<<row / BLOCK + 1, BLOCK>>>(part, part, row);
    }
    REQUIRE(all_equal(out, row_count * row, 1));
}

// More streams than banks of tallies, all reading the same pages at once.
static void rivals()
{
    constexpr int lane_count = 6, rounds = 50;
    int *in = named_zeros<int>("rivals.in", WORDS),
        *out = named_zeros<int>("rivals.out", lane_count * WORDS);
    cudaStream_t lanes[lane_count];
    CUDA(cudaDeviceSynchronize());
    for (cudaStream_t &lane : lanes)
        CUDA(cudaStreamCreateWithFlags(&lane, cudaStreamNonBlocking));
    for (int i = 0; i < rounds * lane_count; i++) {
        int lane = i % lane_count;
        add_one<<<WORDS / BLOCK, BLOCK, 0, lanes[lane]>>>(in, out + lane * WORDS, WORDS);
    }
    REQUIRE(all_equal(out, lane_count * WORDS, 1));
}

// Global capture mode fails if anything in the process synchronises.
static void graph()
{
    int *ping = named_zeros<int>("graph.ping", WORDS),
        *pong = named_zeros<int>("graph.pong", WORDS);
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t executable;
    CUDA(cudaStreamCreate(&stream));
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add_one<<<WORDS / BLOCK, BLOCK, 0, stream>>>(ping, pong, WORDS);
    add_one<<<WORDS / BLOCK, BLOCK, 0, stream>>>(pong, ping, WORDS);
    CUDA(cudaStreamEndCapture(stream, &captured));
    CUDA(cudaGraphInstantiate(&executable, captured));
    for (int replay = 0; replay < 3; replay++)
        CUDA(cudaGraphLaunch(executable, stream));
    REQUIRE(all_equal(ping, WORDS, 6));
}

// In the largest block that the kernel's own registers allow.
template <unsigned HELD> static void crowd()
{
    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, hold_words<HELD>));
    int *in = named_zeros<int>("crowd.in", WORDS), *out = named_zeros<int>("crowd.out", WORDS);
    hold_words<HELD><<<1, attributes.maxThreadsPerBlock>>>(in, out);
    REQUIRE(all_equal(out, attributes.maxThreadsPerBlock, 1));
}

int main(int argc, char **argv)
{
    const Case cases[] = {CASE(sweep),   CASE(stride),           CASE(gather),
                          CASE(atomics), CASE(guarded),          CASE(streams),
                          CASE(graph),   CASE(wander),           CASE(rows),
                          CASE(rivals),  {"crowded", crowd<48>}, {"overcrowded", crowd<86>}};
    return run_cases(cases, argc, argv);
}
