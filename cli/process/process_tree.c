#include "cli/process/process_tree.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/file.h"
#include "support/numbers.h"

/* 0 if the process is gone. Its name may hold anything, so read from the last bracket. */
static uint64_t parent_in(const char *stat_path)
{
    char line[512];
    FILE *stream = fopen(stat_path, "re");
    if (!stream)
        return 0;
    const char *bracket = fgets(line, sizeof line, stream) ? strrchr(line, ')') : NULL;
    fclose(stream);
    return bracket && strlen(bracket) > 4 ? strtoull(bracket + 4, NULL, 10) : 0;
}

struct umt_map umt_descendants(const struct umt_map *apart)
{
    struct umt_map parents = {0}, descendants = {0};
    if (!umt_has_children())
        return descendants;
    glob_t found = {0};
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        *umt_map_at(&parents, strtoull(found.gl_pathv[i] + strlen("/proc/"), NULL, 10)) =
            parent_in(found.gl_pathv[i]);
    globfree(&found);
    uint64_t self = (uint64_t)getpid();
    for (size_t i = 0; i < parents.capacity; i++) {
        const uint64_t *process = parents.entries[i].used ? &parents.entries[i].key : NULL;
        for (size_t depth = 0; process && *process != self; depth++)
            process = depth < parents.count && !umt_map_find(apart, *process)
                          ? umt_map_find(&parents, *process)
                          : NULL;
        if (process && parents.entries[i].key != self)
            umt_map_at(&descendants, parents.entries[i].key);
    }
    umt_map_free(&parents);
    return descendants;
}

size_t umt_signal_descendants(const struct umt_map *apart, int number)
{
    struct umt_map descendants = umt_descendants(apart);
    size_t count = descendants.count;
    for (size_t i = 0; i < descendants.capacity; i++)
        if (descendants.entries[i].used)
            kill((pid_t)descendants.entries[i].key, number);
    umt_map_free(&descendants);
    return count;
}

bool umt_has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void umt_reap_children(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

bool umt_any_environment_has(const char *text)
{
    glob_t found = {0};
    glob("/proc/[0-9]*/environ", GLOB_NOSORT, NULL, &found);
    bool has = false;
    for (size_t i = 0; !has && i < found.gl_pathc; i++) {
        struct umt_text variables = {0};
        has = umt_file_read(found.gl_pathv[i], 16 * UMT_MIB, &variables, NULL) &&
              memmem(variables.chars, variables.length, text, strlen(text));
        umt_text_free(&variables);
    }
    globfree(&found);
    return has;
}
