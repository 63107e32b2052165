#include "support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/memory.h"
#include "support/size.h"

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

bool umt_path_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool umt_output_spares(const char *output, const char *input, struct umt_error *err)
{
    struct stat status;
    return !output || !input || stat(output, &status) != 0 || !S_ISREG(status.st_mode) ||
           !umt_path_same_file(output, input) ||
           umt_fail(err, "%s is an input too, and would be lost; choose another output", output);
}

static bool fail_writing(struct umt_output *output, struct umt_error *err)
{
    umt_error_set(err, "cannot write %s: %s; choose a folder that exists, is writable and has room",
                  output->path, strerror(errno));
    umt_output_discard(output);
    return false;
}

bool umt_output_open(struct umt_output *output, const char *path, struct umt_error *err)
{
    *output = (struct umt_output){.path = umt_strdup(path)};
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        output->draft_path = umt_format("%s.%ld.part", path, (long)getpid());
    output->stream = fopen(output->draft_path ? output->draft_path : path, "wbe");
    return output->stream || fail_writing(output, err);
}

bool umt_output_commit(struct umt_output *output, struct umt_error *err)
{
    bool written = !ferror(output->stream);
    written &= fclose(output->stream) == 0;
    output->stream = NULL;
    if (!written || (output->draft_path && rename(output->draft_path, output->path) != 0))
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
    free(output->path);
    *output = (struct umt_output){0};
}
