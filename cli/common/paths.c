#include "cli/common/paths.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plans/ranks.h"
#include "support/memory.h"
#include "support/text.h"

char *umt_path_absolute(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved)
        return resolved;
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = folder ? umt_format("%s/%s", folder, path) : umt_strdup(path);
    free(folder);
    return absolute;
}

char *umt_path_beside_command(const char *relative)
{
    char *command = umt_path_absolute("/proc/self/exe");
    char *joined = umt_format("%s/%s", dirname(command), relative);
    char *path = umt_path_absolute(joined);
    free(joined);
    free(command);
    return path;
}

const char *umt_path_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

char *umt_path_for_rank(const char *pattern)
{
    struct umt_ranks ranks = umt_ranks_find();
    char *target = umt_path_target(pattern);
    bool is_file = target;
    free(target);
    if (ranks.in_job > 1 && is_file && !strstr(pattern, "%r")) {
        const char *extension = umt_path_extension(pattern);
        return umt_format("%.*s.%" PRIu64 "%s", (int)(extension - pattern), pattern, ranks.rank,
                          extension);
    }
    struct umt_text path = {0};
    for (const char *mark; (mark = strstr(pattern, "%r")); pattern = mark + 2)
        umt_text_printf(&path, "%.*s%" PRIu64, (int)(mark - pattern), pattern, ranks.rank);
    umt_text_printf(&path, "%s", pattern);
    return path.chars;
}

const char *umt_path_in_argument(const char *argument)
{
    const char *equals = strchr(argument, '=');
    return equals && access(argument, F_OK) != 0 ? equals + 1 : argument;
}
