#include "cli/process/temp_dir.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/process/process_tree.h"
#include "support/text.h"

char *umt_temp_dir_make(struct umt_error *err)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *name = umt_format("%s/umtune-XXXXXX", parent);
    char *path = mkdtemp(name) ? umt_path_absolute(name) : NULL;
    if (!path)
        umt_error_set(err, "cannot make a folder in %s: %s; set TMPDIR to a writable one", parent,
                      strerror(errno));
    free(name);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void umt_temp_dir_remove(char *path)
{
    if (path)
        nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(path);
}

void umt_temp_dir_remove_later(char *path)
{
    if (fork() == 0) {
        setsid();
        /* Nobody must wait for this process, at a pipe or a lock. */
        for (int fd = 0; fd < FD_SETSIZE; fd++)
            close(fd);
        signal(SIGTERM, SIG_DFL);
        do
            sleep(1);
        while (umt_any_environment_has(path));
        umt_temp_dir_remove(path);
        _exit(0);
    }
    free(path);
}
