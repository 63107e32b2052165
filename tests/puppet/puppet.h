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
    unified_verbs[];

struct buffer {
    char name[64];
    CUdeviceptr address;
    uint64_t bytes;
};

/* Each thread has its own. */
extern _Thread_local CUstream stream;
struct buffer *buffer_named(const char *name);
uint64_t size_or(const char *word, uint64_t otherwise);
CUresult use_device(int device);

/* A driver function, reached by the route that the script chose. */
void *find_function(const char *name, const char *symbol, void *linked);
#define QUOTED(symbol) #symbol
#define DRIVER(name) ((__typeof__(name) *)find_function(#name, QUOTED(name), (void *)name))
