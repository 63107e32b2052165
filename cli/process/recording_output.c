#include "cli/process/recording_output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "cli/common/terminal.h"
#include "plans/plan.h"
#include "recording/reader.h"
#include "support/text.h"

/* Further processes put ".PID" before the extension. */
static void list_siblings(const char *path, struct umt_names *siblings)
{
    const char *extension = umt_path_extension(path);
    char *stem = umt_strndup(path, (size_t)(extension - path));
    char *literal = umt_pattern_literal(stem), *pattern = umt_format("%s.[0-9]*", literal);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *number = found.gl_pathv[i] + strlen(stem) + 1;
        if (!strcmp(number + strspn(number, "0123456789"), extension))
            umt_names_intern(siblings, found.gl_pathv[i]);
    }
    globfree(&found);
    free(pattern);
    free(literal);
    free(stem);
}

static bool can_create(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && close(fd) == 0 && unlink(path) == 0;
}

static void release(struct umt_destination *destination)
{
    umt_names_free(&destination->older_siblings);
    free(destination->path);
    free(destination->older_path);
}

bool umt_destination_open(struct umt_destination *destination, const char *path,
                          struct umt_error *err)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return umt_fail(err, "cannot record to %s, which is no regular file; name a file", path);
    *destination = (struct umt_destination){.path = umt_path_absolute(path)};
    if (exists)
        destination->older_path = umt_format("%s.%ld.old", destination->path, (long)getpid());
    if (exists ? rename(destination->path, destination->older_path) != 0 : !can_create(path)) {
        umt_error_set(err, "cannot write %s: %s; choose a folder that exists and is writable", path,
                      strerror(errno));
        release(destination);
        return false;
    }
    list_siblings(destination->path, &destination->older_siblings);
    return true;
}

static bool holds_gpu_work(const char *path)
{
    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    bool found = false;
    while (reader && !found && umt_reader_next(reader, &event))
        found = event.type != UMT_EVENT_RUN && event.type != UMT_EVENT_END &&
                event.type != UMT_EVENT_PHASE_BEGIN && event.type != UMT_EVENT_PHASE_END;
    umt_reader_close(reader);
    return found;
}

void umt_destination_close(struct umt_destination *destination, umt_paths *made)
{
    const char *path = destination->path, *older = destination->older_path;
    bool is_taken = holds_gpu_work(path);
    if (is_taken)
        umt_vec_push(made, umt_strdup(path));
    else
        unlink(path);

    struct umt_names siblings = {0};
    list_siblings(path, &siblings);
    for (size_t i = 0, known; i < siblings.count; i++) {
        const char *sibling = siblings.names[i];
        if (umt_names_find(&destination->older_siblings, sibling, &known) ||
            !holds_gpu_work(sibling))
            continue;
        /* The first process may only have looked at the GPU, and left the work to its children. */
        bool moved = !is_taken && rename(sibling, path) == 0;
        is_taken |= moved;
        umt_vec_push(made, umt_strdup(moved ? path : sibling));
    }
    umt_names_free(&siblings);

    if (older && (is_taken ? unlink(older) : rename(older, path)) != 0)
        umt_warn("the older recording is now %s: %s", older, strerror(errno));
    release(destination);
}

void umt_paths_free(umt_paths *paths)
{
    umt_vec_each (path, paths)
        free(*path);
    umt_vec_free(paths);
}
