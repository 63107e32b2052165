#include "tracker/assembler.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"
#include "support/numbers.h"
#include "tracker/cache.h"

#define MAX_CUBIN_BYTES (2 * UMT_GIB)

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

static bool assemble_in(const char *folder, const char *ptx, char *architecture,
                        struct umt_text *cubin, struct umt_error *err)
{
    char *input = umt_format("%s/module.ptx", folder);
    char *output = umt_format("%s/module.cubin", folder);
    struct umt_output source;
    bool ok = umt_file_size_allowed(strlen(ptx))
                  ? umt_output_open(&source, input, err)
                  : umt_fail(err, "ulimit -f leaves no room to hand it to ptxas");
    if (ok) {
        fputs(ptx, source.stream);
        ok = umt_output_commit(&source, err);
    }
    if (ok && !run_ptxas(architecture, input, output))
        ok = umt_fail(err,
                      "no ptxas was found; set CUDA_HOME to the toolkit that built the program");
    if (ok && !umt_file_read(output, MAX_CUBIN_BYTES, cubin, NULL))
        ok = umt_fail(err, "ptxas refused it; set CUDA_HOME to the toolkit that built the program");
    unlink(input);
    unlink(output);
    free(input);
    free(output);
    return ok;
}

static bool assemble(const char *ptx, const char *target, struct umt_text *cubin,
                     struct umt_error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = umt_format("%s/umtune-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    char *specific = umt_format("%sa", target);
    char *architecture = umt_format("-arch=%s", strstr(ptx, specific) ? specific : target);
    bool ok = mkdtemp(folder) ? assemble_in(folder, ptx, architecture, cubin, err)
                              : umt_fail(err, "%s cannot be made (%s); set TMPDIR to another place",
                                         folder, strerror(errno));
    rmdir(folder);
    free(folder);
    free(specific);
    free(architecture);
    return ok;
}

bool umt_assemble(const char *ptx, unsigned compute_capability, struct umt_text *cubin,
                  struct umt_error *err)
{
    const struct umt_text source = {.chars = (char *)ptx, .length = strlen(ptx)};
    char *target = umt_format("sm_%u", compute_capability);
    bool ok = umt_cache_find(&source, target, cubin);
    if (!ok && (ok = assemble(ptx, target, cubin, err)))
        umt_cache_store(&source, target, cubin);
    free(target);
    return ok;
}
