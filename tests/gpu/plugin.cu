// A library that loading.cu opens at run time.
__global__ void fill_from_plugin(int *array)
{
    array[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

extern "C" void fill(int *array, unsigned grid, unsigned block)
{
    fill_from_plugin<<<grid, block>>>(array);
}
