#include "cli/process/environment.h"

#include <unistd.h>

#include "cli/common/paths.h"

#define LIBRARY_NAME "libumtune-preload.so"
/* LD_PRELOAD parts at blanks and colons, expands names such as $LIB, and has no quoting. */
#define SPECIAL_CHARACTERS " :$"

static char *link_to(const char *library, const char *temp_dir, struct umt_error *err)
{
    char *link = umt_format("%s/" LIBRARY_NAME, temp_dir);
    if (!strpbrk(link, SPECIAL_CHARACTERS) && symlink(library, link) == 0)
        return link;
    free(link);
    umt_error_set(err,
                  "LD_PRELOAD cannot hold the path %s; set TMPDIR to a folder with room for a "
                  "link, and no blank, colon or $ in its name",
                  library);
    return NULL;
}

char *umt_environment_library(const char *temp_dir, struct umt_error *err)
{
    const char *chosen = getenv("UMTUNE_PRELOAD");
    char *library = chosen && *chosen ? umt_path_absolute(chosen)
                                      : umt_path_beside_command("../lib/" LIBRARY_NAME);
    char *usable = NULL;
    if (access(library, R_OK) != 0)
        umt_error_set(err, "cannot read %s; %s", library,
                      UMTUNE_CUDA ? "install umtune again, or name the library in UMTUNE_PRELOAD"
                                  : "running a program needs a build with a CUDA toolkit");
    else if (strpbrk(library, SPECIAL_CHARACTERS))
        usable = link_to(library, temp_dir, err);
    else
        usable = umt_strdup(library);
    free(library);
    return usable;
}

/* JAX and TensorFlow size a pool from the card, and never outgrow it. CUDA's stream-ordered
 * allocator has no such limit, and shows each array. What the user has set stays. */
static void lift_pool_limits(void)
{
    if (!getenv("XLA_PYTHON_CLIENT_ALLOCATOR")) {
        setenv("XLA_PYTHON_CLIENT_ALLOCATOR", "cuda_async", 0);
        setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false", 0);
    }
    if (!getenv("TF_GPU_ALLOCATOR")) {
        setenv("TF_GPU_ALLOCATOR", "cuda_malloc_async", 0);
        setenv("TF_FORCE_GPU_ALLOW_GROWTH", "true", 0);
    }
}

/* The user's libraries stay first, as a sanitizer's must. */
void umt_environment_enter(const void *context)
{
    const struct umt_environment *environment = context;
    const char *others = getenv("LD_PRELOAD");
    char *preload = umt_format("%s%s%s", others ? others : "", others && *others ? ":" : "",
                               environment->library);
    setenv("LD_PRELOAD", preload, 1);
    free(preload);
    umt_settings_export(&environment->settings);
    lift_pool_limits();
}
