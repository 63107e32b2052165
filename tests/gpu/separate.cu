// Built with separate compilation: its kernel calls into plugin.cu.
#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 2 << 20, BLOCK = 256;

extern __device__ void fill_own_word(int *array);

__global__ void fill_across_files(int *array)
{
    fill_own_word(array);
}

int main()
{
    int *array = named_zeros<int>("separate", WORDS);
    fill_across_files<<<WORDS / BLOCK, BLOCK>>>(array);
    REQUIRE(all_equal(array, WORDS, 1));
}
