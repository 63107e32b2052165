// The ordinary ways to load code. Built with the shared runtime.
#include <dlfcn.h>
#include <nvrtc.h>

#include <string>

#include "tests/gpu/checks.cuh"

constexpr unsigned WORDS = 2 << 20, BLOCK = 256, GRID = WORDS / BLOCK;

__global__ void fill_from_program(int *array)
{
    array[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

static void shared_runtime()
{
    int *array = named_zeros<int>("shared_runtime", WORDS);
    fill_from_program<<<GRID, BLOCK>>>(array);
    REQUIRE(all_equal(array, WORDS, 1));
}

constexpr unsigned SUMS = 128, LARGEST_BLOCK = 1024;

// Only -maxrregcount lets so many sums fit a block of the largest size.
__global__ void keep_many_sums(int *array, unsigned rounds)
{
    int *own = array + blockIdx.x * SUMS * LARGEST_BLOCK + threadIdx.x, sums[SUMS];
#pragma unroll
    for (unsigned i = 0; i < SUMS; i++)
        sums[i] = own[i * LARGEST_BLOCK];
    while (rounds--)
#pragma unroll
        for (unsigned i = 0; i < SUMS; i++)
            sums[i] = sums[i] * sums[(i + 1) % SUMS] + 1;
#pragma unroll
    for (unsigned i = 0; i < SUMS; i++)
        own[i * LARGEST_BLOCK] = sums[i];
}

static void register_limit()
{
    int *array = named_zeros<int>("register_limit", WORDS);
    keep_many_sums<<<WORDS / SUMS / LARGEST_BLOCK, LARGEST_BLOCK>>>(array, 1);
    REQUIRE(all_equal(array, WORDS, 1));
}

static void plugin()
{
    int *array = named_zeros<int>("plugin", WORDS);
    void *library = dlopen("libplugin.so", RTLD_NOW);
    REQUIRE(library);
    reinterpret_cast<void (*)(int *, unsigned, unsigned)>(dlsym(library, "fill"))(array, GRID,
                                                                                  BLOCK);
    REQUIRE(all_equal(array, WORDS, 1));
}

static std::string compiled_at_run_time()
{
    const char *source = "extern \"C\" __global__ void fill_from_nvrtc(int *array)"
                         "{ array[blockIdx.x * blockDim.x + threadIdx.x] = 1; }";
    nvrtcProgram program;
    size_t bytes;
    REQUIRE(!nvrtcCreateProgram(&program, source, "fill.cu", 0, nullptr, nullptr) &&
            !nvrtcCompileProgram(program, 0, nullptr) && !nvrtcGetPTXSize(program, &bytes));
    std::string ptx(bytes, '\0');
    REQUIRE(!nvrtcGetPTX(program, ptx.data()));
    return ptx;
}

static void fill_through_driver(const char *name)
{
    CUdeviceptr array;
    CUmodule module;
    CUfunction fill;
    void *parameters[] = {&array};
    umtune_name(name, nullptr);
    DRIVER(cuMemAlloc, &array, WORDS * sizeof(int));
    DRIVER(cuModuleLoadData, &module, compiled_at_run_time().c_str());
    DRIVER(cuModuleGetFunction, &fill, module, "fill_from_nvrtc");
    DRIVER(cuLaunchKernel, fill, GRID, 1, 1, BLOCK, 1, 1, 0, nullptr, parameters, nullptr);
    REQUIRE(all_equal(reinterpret_cast<int *>(array), WORDS, 1));
    DRIVER(cuModuleUnload, module);
}

static void nvrtc()
{
    CUDA(cudaFree(nullptr));
    fill_through_driver("nvrtc");
}

static void own_context()
{
    CUcontext context;
    CUDA(cudaFree(nullptr));
    // The signature that DRIVER's version of cuCtxCreate has.
    using Create = CUresult(CUcontext *, void *, int, unsigned, CUdevice);
    REQUIRE(driver_function<Create>("cuCtxCreate")(&context, nullptr, 0, 0, 0) == CUDA_SUCCESS);
    fill_through_driver("own_context");
    DRIVER(cuCtxDestroy, context);
}

int main(int argc, char **argv)
{
    const Case cases[] = {CASE(shared_runtime), CASE(register_limit), CASE(plugin), CASE(nvrtc),
                          CASE(own_context)};
    return run_cases(cases, argc, argv);
}
