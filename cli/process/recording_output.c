#include "cli/process/recording_output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "plans/plan.h"
#include "recording/reader.h"
#include "support/numbers.h"
#include "support/text.h"

/* More than a recording grows by in one write. */
#define ROOM_BYTES UMT_MIB
/* A process that replaced itself keeps its id, so the library adds multiples of this to it. */
#define PROCESS_ID_LIMIT (1 << 22)

/* It leaves room for the ".partial" and ".PID" that a recording's name may gain. */
enum { MAX_NAME_BYTES = NAME_MAX - 20 };

/* The draft, and the files of further processes, which put ".PID" before the extension. */
static void list_drafts(const char *draft, struct umt_names *files)
{
    const char *extension = umt_path_extension(draft);
    char *stem = umt_strndup(draft, (size_t)(extension - draft));
    char *literal = umt_pattern_literal(stem), *pattern = umt_format("%s.[0-9]*", literal);
    if (access(draft, F_OK) == 0)
        umt_names_intern(files, draft);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *number = found.gl_pathv[i] + strlen(stem) + 1;
        if (!strcmp(number + strspn(number, "0123456789"), extension))
            umt_names_intern(files, found.gl_pathv[i]);
    }
    globfree(&found);
    free(pattern);
    free(literal);
    free(stem);
}

/* The PID in the name of a further process's file, or 0 for the first file itself. */
static uint64_t number_of(const char *first, const char *file)
{
    size_t stem = (size_t)(umt_path_extension(first) - first);
    return strcmp(file, first) ? strtoull(file + stem + 1, NULL, 10) : 0;
}

static bool fail_writing(const char *path, struct umt_error *err)
{
    return umt_fail(err,
                    "cannot write %s: %s; choose a folder that exists, is writable and has room",
                    path, strerror(errno));
}

static bool take_lock(struct umt_recording_output *output, struct umt_error *err)
{
    char *path = umt_format("%s.lock", output->path);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    /* Lustre may have no locks. A file without a link was its last holder's, who removed it. */
    bool is_held = fd >= 0 && ((flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
                               fstat(fd, &status) != 0 || !status.st_nlink);
    if (fd >= 0 && !is_held) {
        output->lock = fd;
        output->lock_path = path;
        return true;
    }
    if (is_held) {
        close(fd);
        umt_error_set(err, "another run is recording to %s; wait for it, or choose another name",
                      output->path);
    } else {
        fail_writing(output->path, err);
    }
    free(path);
    return false;
}

bool umt_recording_output_open(struct umt_recording_output *output, const char *path,
                               struct umt_error *err)
{
    *output = (struct umt_recording_output){0};
    char *target = umt_path_target(path);
    if (!target)
        return umt_fail(err, "cannot record to %s, which is no regular file; name a file", path);
    output->path = umt_path_absolute(target);
    free(target);
    if (strlen(strrchr(output->path, '/') + 1) > MAX_NAME_BYTES)
        return umt_fail(err, "cannot record to %s; choose a name of at most %d bytes", path,
                        MAX_NAME_BYTES);
    if (!take_lock(output, err))
        return false;
    bool exists = access(output->path, F_OK) == 0;
    if (exists && access(output->path, W_OK) != 0)
        return fail_writing(path, err);
    output->draft_path = umt_format("%s%s", output->path, exists ? UMT_PARTIAL_SUFFIX : "");
    list_drafts(output->draft_path, &output->older_files);
    return true;
}

struct draft {
    const char *path;
    uint64_t process, start_ns;
    bool has_gpu_work;
};

static struct draft read_draft(const char *path)
{
    struct draft draft = {.path = path};
    struct umt_reader *reader = umt_reader_open(path, NULL);
    struct umt_event event;
    while (reader && !draft.has_gpu_work && umt_reader_next(reader, &event))
        if (event.type == UMT_EVENT_RUN)
            draft = (struct draft){path, event.run.process, event.time_ns, false};
        else
            draft.has_gpu_work = event.type != UMT_EVENT_END &&
                                 event.type != UMT_EVENT_PHASE_BEGIN &&
                                 event.type != UMT_EVENT_PHASE_END;
    umt_reader_close(reader);
    return draft;
}

/* Not so run.1.umt, which another command may write beside run.umt. */
static bool is_further_process(const struct draft *draft, const char *first)
{
    return draft->process && draft->process == number_of(first, draft->path) % PROCESS_ID_LIMIT;
}

static int earliest_first(const void *left, const void *right)
{
    const struct draft *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static bool rename_file(char **file, const char *path)
{
    if (rename(*file, path) != 0)
        return false;
    free(*file);
    *file = umt_strdup(path);
    return true;
}

void umt_recording_output_collect(struct umt_recording_output *output, bool may_grow)
{
    struct umt_names found = {0};
    UMT_VEC(struct draft) drafts = {0};
    list_drafts(output->draft_path, &found);
    for (size_t i = 0, known; i < found.count; i++) {
        struct stat status;
        if (umt_names_find(&output->older_files, found.names[i], &known) ||
            stat(found.names[i], &status) != 0)
            continue;
        struct draft draft = read_draft(found.names[i]);
        bool is_first = !strcmp(draft.path, output->draft_path);
        if (!is_first && !is_further_process(&draft, output->draft_path))
            continue;
        output->was_started = true;
        output->largest_bytes = UMT_MAX(output->largest_bytes, (uint64_t)status.st_size);
        if (is_first)
            draft.start_ns = 0;
        if (draft.has_gpu_work)
            umt_vec_push(&drafts, draft);
        else if (!may_grow)
            unlink(draft.path);
    }
    umt_vec_sort(&drafts, earliest_first);
    umt_vec_each (draft, &drafts)
        umt_vec_push(&output->files, umt_strdup(draft->path));
    /* The first process may only have looked at the GPU, and left the work to its children. */
    if (output->files.count)
        rename_file(&output->files.items[0], output->draft_path);
    umt_vec_free(&drafts);
    umt_names_free(&found);
}

bool umt_recording_output_has_room(const struct umt_recording_output *output, struct umt_error *err)
{
    if (!umt_file_size_allowed(output->largest_bytes + ROOM_BYTES))
        return umt_fail(err, "the recording outgrew `ulimit -f`; raise that limit");
    int cause = posix_fallocate(output->lock, 0, ROOM_BYTES);
    return (cause != ENOSPC && cause != EDQUOT) ||
           umt_fail(err,
                    "cannot write %s: %s; make room, or choose another place with -o or TMPDIR",
                    output->path, strerror(cause));
}

/* The further processes of the run that is replaced, which `show F*.umt` would add to the new. */
static void remove_further_processes(const char *first)
{
    struct draft replaced = read_draft(first);
    struct umt_names found = {0};
    list_drafts(first, &found);
    for (size_t i = 0; replaced.process && i < found.count; i++) {
        struct draft draft = read_draft(found.names[i]);
        if (is_further_process(&draft, first) && draft.start_ns >= replaced.start_ns)
            unlink(draft.path);
    }
    umt_names_free(&found);
}

bool umt_recording_output_commit(struct umt_recording_output *output, struct umt_error *err)
{
    if (!output->files.count || !strcmp(output->draft_path, output->path))
        return true;
    struct stat old;
    bool replaces = stat(output->path, &old) == 0, ok = true;
    const char *extension = umt_path_extension(output->path);
    remove_further_processes(output->path);
    for (size_t i = 0; ok && i < output->files.count; i++) {
        char **file = &output->files.items[i];
        char *path = i ? umt_format("%.*s.%ju%s", (int)(extension - output->path), output->path,
                                    (uintmax_t)number_of(output->draft_path, *file), extension)
                       : umt_strdup(output->path);
        if (replaces)
            chmod(*file, old.st_mode & 0777);
        ok = rename_file(file, path) || umt_fail(err, "cannot write %s: %s; the recording is %s",
                                                 path, strerror(errno), *file);
        free(path);
    }
    for (size_t i = 0; ok && i < output->older_files.count; i++)
        unlink(output->older_files.names[i]); /* what failed runs left */
    return ok;
}

void umt_recording_output_discard(struct umt_recording_output *output)
{
    umt_vec_each (file, &output->files)
        unlink(*file);
}

void umt_recording_output_close(struct umt_recording_output *output)
{
    if (output->lock_path) {
        unlink(output->lock_path);
        close(output->lock);
    }
    umt_vec_each (file, &output->files)
        free(*file);
    umt_vec_free(&output->files);
    umt_names_free(&output->older_files);
    free(output->lock_path);
    free(output->draft_path);
    free(output->path);
    *output = (struct umt_recording_output){0};
}
