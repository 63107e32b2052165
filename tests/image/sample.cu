/* Compiled to images that are read, and never run. */
#ifdef DECLARES
__managed__ int tally;
#else
__device__ int tally;
#endif
__device__ int managed_by_hand;

extern "C" __global__ void count_up()
{
    tally += managed_by_hand;
}
