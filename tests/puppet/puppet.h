/* puppet.h: a CUDA program for the fake driver, whose arguments are its script.
 *
 *     puppet 'alloc a 8M' 'repeat 3' 'write fill a' end 'sum a'
 *
 * A step that fails prints "<verb>: error <CUresult>" and ends the program with status 3, unless
 * it starts with "try". Each file here ends with its verbs and their arguments. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* `words` are the step's arguments; past the last one they are NULL. */
struct verb {
    const char *name;
    CUresult (*run)(char **words);
};

extern const struct verb memory_verbs[], work_verbs[], process_verbs[], route_verbs[],
    unified_verbs[], mapping_verbs[], pool_verbs[], pointer_verbs[], order_verbs[], context_verbs[];

struct buffer {
    char name[64];
    CUdeviceptr address;
    uint64_t bytes;
};

enum { MAX_BUFFERS = 256 };

/* Each thread has its own. */
extern _Thread_local CUstream stream;
extern _Thread_local struct buffer buffers[MAX_BUFFERS];
struct buffer *buffer_named(const char *name);
/* From NAME SIZE [GROUP]. A name that starts with _ is not told to umtune. */
struct buffer *declare(char **words);
struct buffer part_of(char **words); /* from NAME [OFFSET [BYTES]] */
/* Comes before the CPU, or the legacy stream, uses a buffer. */
CUresult finish_stream(void);
CUresult launch_kernel(const char *name, uint64_t address, uint64_t bytes, uint64_t kind);
bool has_word(char **words, const char *word);
uint64_t size_or(const char *word, uint64_t otherwise);
CUresult use_device(int device);

#define TRY(call)                  \
    do {                           \
        CUresult failure = (call); \
        if (failure)               \
            return failure;        \
    } while (0)

/* A driver function, reached by the route that the script chose. */
void *find_function(const char *name, const char *symbol, void *linked);
/* Headers of one version of CUDA or the other lack some names. */
#define BY_NAME(name, ...) ((CUresult(*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))
#define QUOTED(symbol) #symbol
#define DRIVER(name) ((__typeof__(name) *)find_function(#name, QUOTED(name), (void *)name))
