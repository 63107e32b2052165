/* fuzz.h: what fuzz targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory with these bytes, for a reader that takes a path. The caller closes `fd`. */
struct fuzz_file {
    int fd;
    char path[32];
};

struct fuzz_file fuzz_file_of(const void *data, size_t size);
