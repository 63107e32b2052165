/* neighbours.cu: a job for tuning on a real card. It streams `cold`, and gathers from `hot`.
 *
 *     neighbours endless     never stops
 *     neighbours FOLDER      one of two Open MPI ranks, which read each other's `halo` through
 *                            CUDA IPC; the handles travel as files in FOLDER */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>

#include "umtune.h"

constexpr unsigned WORDS = 16 << 20, HALO_WORDS = 1 << 20, THREADS = 256, STEPS = 4;
constexpr unsigned GATHERS = 10;

static void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorString(result));
    exit(1);
}

__global__ void fill(unsigned *words, unsigned value)
{
    words[blockIdx.x * THREADS + threadIdx.x] = value;
}

__global__ void step(const unsigned *cold, const unsigned *hot, const unsigned *halo,
                     unsigned *mistakes, unsigned expected)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x, sum = cold[i] + halo[i % HALO_WORDS];
    for (unsigned turn = 0; turn < GATHERS; turn++)
        sum += hot[(i + turn * THREADS) * 2654435761u % WORDS];
    if (sum != expected)
        atomicAdd(mistakes, 1);
}

static unsigned *filled(const char *name, unsigned count, unsigned value)
{
    unsigned *words;
    umtune_name(name, NULL);
    check(cudaMalloc(&words, count * sizeof *words));
    fill<<<count / THREADS, THREADS>>>(words, value);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return words;
}

/* Swaps `*message` with the other rank's, and leaves no file behind. */
static void swap(const std::string &stem, int rank, cudaIpcMemHandle_t *message)
{
    std::string mine = stem + std::to_string(rank), theirs = stem + std::to_string(1 - rank);
    FILE *file = fopen((mine + ".part").c_str(), "wb");
    if (!file || fwrite(message, sizeof *message, 1, file) != 1 || fclose(file) ||
        rename((mine + ".part").c_str(), mine.c_str()))
        exit(1);
    alarm(30);
    while (!(file = fopen(theirs.c_str(), "rb")))
        usleep(1000);
    if (fread(message, sizeof *message, 1, file) != 1 || fclose(file) || remove(theirs.c_str()))
        exit(1);
}

int main(int argc, char **argv)
{
    const char *rank_text = getenv("OMPI_COMM_WORLD_RANK");
    bool endless = argc < 2 || !rank_text;
    int rank = endless ? 0 : atoi(rank_text);
    unsigned *mistakes = filled("mistakes", THREADS, 0);
    unsigned *cold = filled("cold", WORDS, 1), *hot = filled("hot", WORDS, 1);
    unsigned *halo = filled("halo", HALO_WORDS, 100 + rank);
    cudaIpcMemHandle_t handle;
    if (!endless) {
        check(cudaIpcGetMemHandle(&handle, halo));
        swap(std::string(argv[1]) + "/handle", rank, &handle);
        check(cudaIpcOpenMemHandle((void **)&halo, handle, cudaIpcMemLazyEnablePeerAccess));
    }
    for (unsigned done = 0; endless || done < STEPS; done++) {
        step<<<WORDS / THREADS, THREADS>>>(cold, hot, halo, mistakes, endless ? 111 : 112 - rank);
        check(cudaDeviceSynchronize());
    }
    unsigned count;
    check(cudaMemcpy(&count, mistakes, sizeof count, cudaMemcpyDeviceToHost));
    check(cudaIpcCloseMemHandle(halo));
    swap(std::string(argv[1]) + "/done", rank, &handle);
    printf("rank %d: %u mistakes\n", rank, count);
    return count != 0;
}
