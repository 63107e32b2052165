#include "cli/process/temp_dir.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/paths.h"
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
