// Built with machine code alone, as cuBLAS is. First come, first served puts `hot` on the host.
#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 16 << 20, BLOCK = 256, STEPS = 10;

__global__ void add_one(int *array)
{
    array[blockIdx.x * blockDim.x + threadIdx.x]++;
}

int main()
{
    int *cold = named_zeros<int>("cold", WORDS), *hot = named_zeros<int>("hot", WORDS);
    add_one<<<WORDS / BLOCK, BLOCK>>>(cold);
    for (unsigned step = 0; step < STEPS; step++)
        add_one<<<WORDS / BLOCK, BLOCK>>>(hot);
    REQUIRE(all_equal(cold, 1, 1) && all_equal(hot + WORDS - 1, 1, int{STEPS}));
}
