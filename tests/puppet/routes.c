/* The ways in which programs reach the driver's functions. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/puppet/puppet.h"

static char route[32] = "linked";

static void *by_handle(const char *symbol)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), symbol);
}

/* As the CUDA runtime does it: the look-up function is itself looked up through itself. */
static void *by_proc_address(const char *name, cuuint64_t flags)
{
    __typeof__(cuGetProcAddress) *look_up = by_handle("cuGetProcAddress_v2");
    char plain_name[64];
    const char *suffix = strstr(name, "_v2");
    snprintf(plain_name, sizeof plain_name, "%.*s",
             suffix ? (int)(suffix - name) : (int)strlen(name), name);
    void *function = NULL;
    look_up("cuGetProcAddress", (void **)&look_up, CUDA_VERSION, 0, NULL);
    /* A driver has the functions for managed pools only for a caller of CUDA 13. */
    int version = CUDA_VERSION;
    if (!strcmp(name, "cuMemGetDefaultMemPool") || !strcmp(name, "cuMemGetMemPool"))
        version = 13000;
    look_up(plain_name, &function, version, flags, NULL);
    return function;
}

void *find_function(const char *name, const char *symbol, void *linked)
{
    if (strcmp(route, "linked") == 0)
        return linked;
    if (strcmp(route, "handle") == 0)
        return by_handle(symbol);
    if (strcmp(route, "default") == 0)
        return dlsym(RTLD_DEFAULT, symbol);
    if (strcmp(route, "next") == 0)
        return dlsym(RTLD_NEXT, symbol);
    if (strcmp(route, "proc-address") == 0)
        return by_proc_address(name, CU_GET_PROC_ADDRESS_DEFAULT);
    if (strcmp(route, "per-thread") == 0)
        return by_proc_address(name, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    abort();
}

static CUresult choose_route(char **words)
{
    snprintf(route, sizeof route, "%s", words[0]);
    return CUDA_SUCCESS;
}

static CUresult print_home(char **words)
{
    Dl_info info;
    void *library = dlopen(words[0], RTLD_LAZY),
         *function = library ? dlsym(library, words[1]) : NULL;
    puts(function && dladdr(function, &info) ? strrchr(info.dli_fname, '/') + 1 : "nowhere");
    return CUDA_SUCCESS;
}

static void *library;

static CUresult open_library(char **words)
{
    int mode = RTLD_NOW | (has_word(words, "deep") ? RTLD_DEEPBIND : 0);
    library = has_word(words, "apart")  ? dlmopen(LM_ID_NEWLM, words[0], mode)
              : has_word(words, "base") ? dlmopen(LM_ID_BASE, words[0], mode)
                                        : dlopen(words[0], mode);
    return library ? CUDA_SUCCESS : CUDA_ERROR_FILE_NOT_FOUND;
}

static CUresult call_library(char **words)
{
    CUresult (*function)(CUdeviceptr, size_t) = dlsym(library, words[0]);
    struct buffer part = words[1] ? part_of(words + 1) : (struct buffer){0};
    return function(part.address, part.bytes);
}

static CUresult allocate_in_library(char **words)
{
    CUresult (*function)(CUdeviceptr *, size_t) = dlsym(library, words[0]);
    struct buffer *buffer = declare(words + 1);
    return function(&buffer->address, buffer->bytes);
}

const struct verb route_verbs[] = {
    {"route", choose_route},   /* linked|handle|default|next|proc-address|per-thread */
    {"home", print_home},      /* LIBRARY SYMBOL: prints the file that dlsym finds it in */
    {"library", open_library}, /* PATH [deep] [apart|base, by dlmopen]: for the next two */
    {"call", call_library},    /* FUNCTION [NAME [OFFSET [BYTES]]]: it gets an address and a size */
    {"alloc-by", allocate_in_library}, /* FUNCTION NAME SIZE: it is like cuMemAlloc */
    {0},
};
