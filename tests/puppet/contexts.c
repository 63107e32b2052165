/* Contexts of the program's own, green ones, and arrays. Each is kept as the address of a buffer.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/puppet/puppet.h"

/* A green context's own handle is kept as its buffer's size. */
static CUresult create(struct buffer *named, bool is_green)
{
    CUcontext *context = (CUcontext *)&named->address;
    if (is_green) {
        TRY(DRIVER(cuGreenCtxCreate)((CUgreenCtx *)&named->bytes, NULL, 0, 0));
        return DRIVER(cuCtxFromGreenCtx)(context, (CUgreenCtx)named->bytes);
    }
    TRY(BY_NAME("cuCtxCreate_v2", CUcontext *, unsigned, CUdevice)(context, 0, 0));
    return cuCtxPopCurrent(NULL);
}

static CUresult choose(char **words)
{
    struct buffer *named = buffer_named(words[0]);
    if (!named->address)
        TRY(create(named, has_word(words, "green")));
    stream = NULL;
    return cuCtxSetCurrent((CUcontext)named->address);
}

static CUresult destroy(char **words)
{
    const struct buffer *named = buffer_named(words[0]);
    return named->bytes ? DRIVER(cuGreenCtxDestroy)((CUgreenCtx)named->bytes)
                        : DRIVER(cuCtxDestroy)((CUcontext)named->address);
}

static CUresult create_array(char **words)
{
    enum { ROW = 1024 };
    void *array = &buffer_named(words[0])->address;
    size_t rows = size_or(words[1], 0) / ROW / sizeof(float);
    unsigned channels = has_word(words, "invalid") ? 3 : 1;
    const CUDA_ARRAY3D_DESCRIPTOR shape = {ROW, rows, 0, CU_AD_FORMAT_FLOAT, channels, 0};
    if (has_word(words, "mipmapped"))
        return DRIVER(cuMipmappedArrayCreate)(array, &shape, 2);
    return has_word(words, "3d")
               ? DRIVER(cuArray3DCreate)(array, &shape)
               : DRIVER(cuArrayCreate)(array,
                                       &(CUDA_ARRAY_DESCRIPTOR){ROW, rows, shape.Format, channels});
}

static CUresult destroy_array(char **words)
{
    void *array = (void *)buffer_named(words[0])->address;
    return has_word(words, "mipmapped") ? DRIVER(cuMipmappedArrayDestroy)(array)
                                        : DRIVER(cuArrayDestroy)(array);
}

const struct verb context_verbs[] = {
    {"context", choose},              /* NAME [green]: makes it if need be, and current */
    {"context-destroy", destroy},     /* NAME */
    {"array", create_array},          /* NAME SIZE [3d|mipmapped] [invalid] */
    {"array-destroy", destroy_array}, /* NAME [mipmapped] */
    {0},
};
