#include "cli/gpu/profile_path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/machine.h"
#include "support/memory.h"

/* A failure shows when the file is opened. */
static void make_folders_above(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = umt_strndup(path, (size_t)(slash - path));
        (void)mkdir(folder, 0777);
        free(folder);
    }
}

char *umt_profile_path(const char *chosen, const char *gpu_name, struct umt_error *err)
{
    if (chosen)
        return umt_strdup(chosen);
    char *path = umt_machine_saved_path(gpu_name);
    if (path)
        make_folders_above(path);
    else
        umt_error_set(err, "HOME is not set, so the profile has no place; give -o FILE");
    return path;
}
