#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/memory.h"
#include "support/size.h"

enum { MAX_LINKS = 40 }; /* as in Linux */

bool umt_file_read(const char *path, uint64_t limit, struct umt_text *content,
                   struct umt_error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return umt_fail(err, "cannot read %s: %s; check the path", path, strerror(errno));
    struct stat status;
    bool too_large = fstat(fileno(stream), &status) == 0 && (uint64_t)status.st_size > limit;
    char chunk[16384];
    size_t got = 1;
    for (uint64_t total = 0; got && !too_large; too_large = (total += got) > limit) {
        got = fread(chunk, 1, sizeof chunk, stream);
        umt_text_append(content, chunk, got);
    }
    int cause = ferror(stream) ? errno : 0;
    fclose(stream);
    if (cause)
        return umt_fail(err, "cannot read %s: %s; check the path", path, strerror(cause));
    if (too_large)
        return umt_fail(err, "%s is over the limit of %s; check that it is the right file", path,
                        umt_size_label(limit).text);
    return true;
}

bool umt_file_size_allowed(uint64_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

void umt_reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/full", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

bool umt_path_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static char *beside(const char *path, const char *name)
{
    return umt_format("%.*s%s", *name == '/' ? 0 : (int)(last_part(path) - path), path, name);
}

bool umt_path_is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

char *umt_path_target(const char *path)
{
    if (!strcmp(path, "-"))
        return NULL;
    struct stat status, proc = {0};
    lstat("/proc/self", &proc);
    char *at = umt_strdup(path);
    for (int links = 0; links < MAX_LINKS; links++) {
        if (lstat(at, &status) != 0 || S_ISREG(status.st_mode))
            return at;
        char name[PATH_MAX] = "";
        if (status.st_dev == proc.st_dev || readlink(at, name, sizeof name - 1) < 0)
            break;
        char *next = beside(at, name);
        free(at);
        at = next;
    }
    free(at);
    return NULL;
}

bool umt_output_spares(const char *output, const char *input, struct umt_error *err)
{
    struct stat status;
    return !output || !input || stat(output, &status) != 0 || !S_ISREG(status.st_mode) ||
           !umt_path_same_file(output, strcmp(input, "-") ? input : "/dev/stdin") ||
           umt_fail(err, "%s is an input too, and would be lost; choose another output", output);
}

static bool same_folder(const char *one, const char *other)
{
    char *a = beside(one, "."), *b = beside(other, ".");
    bool same = umt_path_same_file(a, b);
    free(a);
    free(b);
    return same;
}

bool umt_outputs_differ(const char *one, const char *other, struct umt_error *err)
{
    char *a = one ? umt_path_target(one) : NULL, *b = other ? umt_path_target(other) : NULL;
    bool same = a && b && !strcmp(last_part(a), last_part(b)) && same_folder(a, b);
    free(a);
    free(b);
    return !same ||
           umt_fail(err, "two outputs would both be written to %s; give each its own", one);
}

static bool fail_writing(struct umt_output *output, struct umt_error *err)
{
    umt_error_set(err, "cannot write %s: %s; choose a folder that exists, is writable and has room",
                  output->path, strerror(errno));
    umt_output_discard(output);
    return false;
}

static const char *name_draft(struct umt_output *output)
{
    output->draft_path = umt_format("%s.%ld.part", output->target, (long)gettid());
    unlink(output->draft_path); /* left by a process that had this id */
    return output->draft_path;
}

/* Returns a descriptor, or -1 with errno set. */
static int open_draft(struct umt_output *output)
{
    struct stat old;
    bool replaces = stat(output->target, &old) == 0;
    if (replaces ? access(output->target, W_OK) != 0 : errno != ENOENT)
        return -1;
    mode_t mode = replaces ? old.st_mode & 0777 : 0666;
    char *folder = beside(output->target, ".");
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    free(folder);
    if (fd < 0) /* NFS has no files without a name */
        fd = open(name_draft(output), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (fd >= 0 && replaces) {
        /* What the old group could do must not pass to ours. */
        bool keeps_group = fchown(fd, geteuid() ? (uid_t)-1 : old.st_uid, old.st_gid) == 0;
        fchmod(fd, keeps_group ? mode : mode & ~(mode_t)S_IRWXG);
    }
    return fd;
}

/* Standard output or error, if `path` leads there, else -1. Opened anew, their file would have two
 * positions, and one writer would overwrite the other. */
static int standard_stream_at(const char *path)
{
    if (!strcmp(path, "-") || umt_path_same_file(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return umt_path_same_file(path, "/dev/stderr") ? STDERR_FILENO : -1;
}

bool umt_output_open(struct umt_output *output, const char *path, struct umt_error *err)
{
    *output = (struct umt_output){.path = umt_strdup(path)};
    int fd = standard_stream_at(path);
    if (fd >= 0)
        fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    else if ((output->target = umt_path_target(path)))
        fd = open_draft(output);
    else
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    output->stream = fd < 0 ? NULL : fdopen(fd, "wb");
    return output->stream || fail_writing(output, err);
}

static bool link_draft(struct umt_output *output)
{
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", fileno(output->stream));
    return linkat(AT_FDCWD, descriptor, AT_FDCWD, name_draft(output), AT_SYMLINK_FOLLOW) == 0;
}

bool umt_output_commit(struct umt_output *output, struct umt_error *err)
{
    bool written = fflush(output->stream) == 0 && !ferror(output->stream) &&
                   (!output->target || output->draft_path || link_draft(output));
    written &= fclose(output->stream) == 0;
    output->stream = NULL;
    if (!written || (output->target && rename(output->draft_path, output->target) != 0))
        return fail_writing(output, err);
    umt_output_discard(output);
    return true;
}

void umt_output_discard(struct umt_output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->draft_path)
        unlink(output->draft_path);
    free(output->draft_path);
    free(output->target);
    free(output->path);
    *output = (struct umt_output){0};
}
