#include "tracker/assembler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/vec.h"
#include "tracker/cache.h"

#define MAX_CUBIN_BYTES (2 * UMT_GIB)

/* False if there is no ptxas. Success shows in its output, since the program may reap it first. */
static bool run_ptxas(char *options, char *input, char *output)
{
    UMT_VEC(char *) arguments = {0};
    umt_vec_push(&arguments, "ptxas");
    for (char *rest, *word = strtok_r(options, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        umt_vec_push(&arguments, word);
    char *const files[] = {input, "-o", output, NULL};
    for (size_t i = 0; i < UMT_COUNT(files); i++)
        umt_vec_push(&arguments, files[i]);
    /* The program's streams are not for the assembler's remarks. */
    posix_spawn_file_actions_t silence;
    posix_spawn_file_actions_init(&silence);
    posix_spawn_file_actions_addopen(&silence, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&silence, STDOUT_FILENO, STDERR_FILENO);

    const char *toolkit = getenv("CUDA_HOME");
    char *in_toolkit = umt_format("%s/bin/ptxas", toolkit ? toolkit : "/usr/local/cuda");
    char *places[] = {toolkit ? in_toolkit : "ptxas", toolkit ? "ptxas" : in_toolkit};
    char *no_environment[] = {NULL};
    bool started = false;
    for (size_t i = 0; !started && i < UMT_COUNT(places); i++) {
        pid_t child;
        int status = 0;
        started = !posix_spawnp(&child, places[i], &silence, NULL, arguments.items, no_environment);
        while (started && waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
        if (status) /* what it wrote may be cut short */
            unlink(output);
    }
    posix_spawn_file_actions_destroy(&silence);
    umt_vec_free(&arguments);
    free(in_toolkit);
    return started;
}

static bool assemble_in(const char *folder, const char *ptx, char *options, struct umt_text *cubin,
                        struct umt_error *err)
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
    if (ok && !run_ptxas(options, input, output))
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

static bool assemble(const char *ptx, char *options, struct umt_text *cubin, struct umt_error *err)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = umt_format("%s/umtune-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    bool ok = mkdtemp(folder) ? assemble_in(folder, ptx, options, cubin, err)
                              : umt_fail(err, "%s cannot be made (%s); set TMPDIR to another place",
                                         folder, strerror(errno));
    rmdir(folder);
    free(folder);
    return ok;
}

/* PTX for one card or family (sm_90a, sm_100f) assembles only for a target with its suffix. */
static const char *suffix_of(const char *ptx)
{
    const char *target = strstr(ptx, ".target");
    const char *number = target ? strstr(target, "sm_") : NULL;
    if (!number)
        return "";
    number += strlen("sm_");
    char letter = number[strspn(number, "0123456789")];
    return letter == 'a' ? "a" : letter == 'f' ? "f" : "";
}

bool umt_assemble(const char *ptx, const char *options, unsigned compute_capability,
                  struct umt_text *cubin, struct umt_error *err)
{
    const struct umt_text source = {.chars = (char *)ptx, .length = strlen(ptx)};
    char *all = umt_format("-arch=sm_%u%s %s", compute_capability, suffix_of(ptx), options);
    char *product = umt_format("%016" PRIx64 ".cubin", umt_hash_bytes(all, strlen(all)));
    bool ok = umt_cache_find(&source, product, cubin);
    if (!ok && (ok = assemble(ptx, all, cubin, err)))
        umt_cache_store(&source, product, cubin);
    free(product);
    free(all);
    return ok;
}
