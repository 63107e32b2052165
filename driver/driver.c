#include "driver/driver.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "support/numbers.h"

#define QUOTED(name) #name
#define AS_ROW(name) {QUOTED(name), offsetof(struct umt_driver, name)},

static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {UMT_DRIVER_FUNCTIONS(AS_ROW)};

/* Callers pass arguments that this ignores, which every ABI that CUDA runs on allows. */
static CUresult not_supported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

bool umt_driver_open(struct umt_driver *cu, umt_symbol_finder *find, struct umt_error *err)
{
    cu->library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!cu->library)
        return umt_fail(err,
                        "no NVIDIA driver was found (%s); install one, or work on a recording "
                        "made elsewhere: show, predict, tune and report need no GPU",
                        dlerror());
    for (size_t i = 0; i < UMT_COUNT(functions); i++) {
        void *function = (find ? find : dlsym)(cu->library, functions[i].symbol);
        if (!function)
            function = (void *)not_supported;
        memcpy((char *)cu + functions[i].offset, &function, sizeof function);
    }
    (void)dlerror();
    return true;
}

bool umt_driver_start(struct umt_driver *cu, struct umt_error *err)
{
    if (!umt_driver_open(cu, NULL, err))
        return false;
    CUresult result = cu->cuInit(0);
    if (result != CUDA_SUCCESS)
        return umt_fail(err,
                        "no GPU is usable (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES, or work "
                        "on a recording made elsewhere",
                        umt_driver_error_name(cu, result));
    return true;
}

const char *umt_driver_error_name(const struct umt_driver *cu, CUresult result)
{
    const char *name = NULL;
    cu->cuGetErrorName(result, &name);
    return name ? name : "an unknown CUDA error";
}

bool umt_driver_check(const struct umt_driver *cu, CUresult result, const char *doing,
                      struct umt_error *err)
{
    if (result == CUDA_SUCCESS)
        return true;
    return umt_fail(err, "cannot %s: %s", doing, umt_driver_error_name(cu, result));
}
