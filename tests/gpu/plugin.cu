// A library that loading.cu opens at run time, and that separate.cu links.
__device__ void fill_own_word(int *array)
{
    array[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void fill_from_plugin(int *array)
{
    fill_own_word(array);
}

extern "C" void fill(int *array, unsigned grid, unsigned block)
{
    fill_from_plugin<<<grid, block>>>(array);
}
