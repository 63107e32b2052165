/* replay.c: stands in for libFuzzer, and runs a target once on each file named. */
#include "support/file.h"
#include "support/numbers.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    bool ok = argc > 1;
    for (int i = 1; ok && i < argc; i++) {
        struct umt_text seed = {0};
        struct umt_error err;
        ok = umt_file_read(argv[i], UMT_GIB, &seed, &err);
        if (ok)
            LLVMFuzzerTestOneInput((const uint8_t *)seed.chars, seed.length);
        else
            fprintf(stderr, "%s\n", err.message);
        umt_text_free(&seed);
    }
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}
