#include "tracker/assembler.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"
#include "support/map.h"
#include "support/numbers.h"

#define MAX_CUBIN_BYTES (2 * UMT_GIB)

static char *cache_folder(void)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *parent =
        cache && *cache ? umt_format("%s", cache) : umt_format("%s/.cache", home ? home : "");
    char *folder = umt_format("%s/umtune", parent);
    mkdir(parent, 0700);
    mkdir(folder, 0700);
    free(parent);
    return folder;
}

/* False if there is no ptxas. Success shows in its output, since the program may reap it first. */
static bool run_ptxas(char *architecture, char *input, char *output)
{
    const char *toolkit = getenv("CUDA_HOME");
    char *in_toolkit = umt_format("%s/bin/ptxas", toolkit ? toolkit : "/usr/local/cuda");
    char *places[] = {toolkit ? in_toolkit : "ptxas", toolkit ? "ptxas" : in_toolkit};
    char *no_environment[] = {NULL};
    bool started = false;
    for (size_t i = 0; !started && i < UMT_COUNT(places); i++) {
        char *arguments[] = {places[i], architecture, input, "-o", output, NULL};
        pid_t child;
        started = posix_spawnp(&child, places[i], NULL, NULL, arguments, no_environment) == 0;
        while (started && waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    free(in_toolkit);
    return started;
}

static bool assemble_into(const char *path, const struct umt_text *ptx, char *architecture,
                          struct umt_error *err)
{
    char *input = umt_format("%s.%ld.ptx", path, (long)getpid());
    char *draft = umt_format("%s.%ld", path, (long)getpid());
    struct umt_output source;
    bool ok = umt_output_open(&source, input, err);
    if (ok) {
        fwrite(ptx->chars, 1, ptx->length, source.stream);
        ok = umt_output_commit(&source, err);
    }
    if (ok && !run_ptxas(architecture, input, draft))
        ok = umt_fail(err,
                      "no ptxas was found; set CUDA_HOME to the toolkit that built the program");
    if (ok && rename(draft, path) != 0)
        ok = umt_fail(err, "ptxas refused it; set CUDA_HOME to the toolkit that built the program");
    unlink(input);
    free(input);
    free(draft);
    return ok;
}

bool umt_assemble(const struct umt_text *ptx, unsigned compute_capability, struct umt_text *cubin,
                  struct umt_error *err)
{
    char *specific = umt_format("sm_%ua", compute_capability);
    char *architecture =
        umt_format("-arch=sm_%u%s", compute_capability, strstr(ptx->chars, specific) ? "a" : "");
    char *folder = cache_folder();
    char *path =
        umt_format("%s/%016" PRIx64 "-%zu-sm_%u.cubin", folder,
                   umt_hash_bytes(ptx->chars, ptx->length), ptx->length, compute_capability);
    bool ok = (access(path, R_OK) == 0 || assemble_into(path, ptx, architecture, err)) &&
              umt_file_read(path, MAX_CUBIN_BYTES, cubin, err);
    free(path);
    free(folder);
    free(architecture);
    free(specific);
    return ok;
}
