// What the GPU test programs share. Each takes the name of a case, and exits 0 if it was right.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "umtune.h"

#define REQUIRE(condition)                                                                   \
    do {                                                                                     \
        if (!(condition)) {                                                                  \
            std::fprintf(stderr, "%s:%d: failed: %s (%s)\n", __FILE__, __LINE__, #condition, \
                         cudaGetErrorName(cudaPeekAtLastError()));                           \
            std::exit(1);                                                                    \
        }                                                                                    \
    } while (0)
#define CUDA(call) REQUIRE((call) == cudaSuccess)

constexpr size_t MIB = 1 << 20;

template <class T> T *named_zeros(const char *name, size_t count)
{
    T *array;
    umtune_name(name, nullptr);
    CUDA(cudaMalloc(&array, count * sizeof(T)));
    CUDA(cudaMemset(array, 0, count * sizeof(T)));
    return array;
}

template <class T> std::vector<T> download(const T *array, size_t count)
{
    std::vector<T> copy(count);
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaGetLastError());
    CUDA(cudaMemcpy(copy.data(), array, count * sizeof(T), cudaMemcpyDefault));
    return copy;
}

template <class T> bool all_equal(const T *array, size_t count, T expected)
{
    for (T value : download(array, count))
        if (value != expected)
            return false;
    return true;
}

template <class Function> Function *driver_function(const char *name)
{
    void *function;
    cudaDriverEntryPointQueryResult status;
    CUDA(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &status));
    return reinterpret_cast<Function *>(function);
}
#define DRIVER(name, ...) \
    REQUIRE(driver_function<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

struct Case {
    const char *name;
    void (*run)();
};

#define CASE(name) Case({#name, name})

template <size_t N> int run_cases(const Case (&cases)[N], int argc, char **argv)
{
    int ran = 0;
    for (int i = 1; i < argc; i++)
        for (const Case &one : cases)
            if (!std::strcmp(argv[i], one.name))
                one.run(), ran++;
    return ran && ran == argc - 1 ? 0 : 2;
}
