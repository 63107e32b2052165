#include "cli/process/input_replay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"
#include "support/thread.h"

enum { CHUNK_BYTES = 65536 };

static bool fail_reading(const char *path, struct umt_error *err)
{
    return umt_fail(err, "cannot read %s: %s; check the path", path, strerror(errno));
}

static bool fail_saving(int cause, struct umt_error *err)
{
    return umt_fail(err,
                    "cannot keep standard input for the next run: %s; set TMPDIR to a folder with "
                    "room, or give --stdin FILE",
                    strerror(cause));
}

bool umt_input_replay_open(struct umt_input_replay *replay, const char *path, const char *folder,
                           struct umt_error *err)
{
    *replay = (struct umt_input_replay){.source = STDIN_FILENO, .saved = -1, .is_open = true};
    if (path && (replay->source = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return fail_reading(path, err);
    replay->owns_source = path;
    struct stat status;
    replay->is_terminal = isatty(replay->source);
    if (fstat(replay->source, &status) != 0 ||
        (fcntl(replay->source, F_GETFL) & O_ACCMODE) == O_WRONLY) {
        replay->path = "/dev/null"; /* closed, or as nohup leaves it */
    } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        char *saved = umt_format("%s/input", folder);
        replay->saved = open(saved, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        free(saved);
        return replay->saved >= 0 || fail_saving(errno, err);
    } else if (!replay->is_terminal) {
        replay->path = path ? path : "/proc/self/fd/0";
        replay->start = lseek(replay->source, 0, SEEK_CUR);
    }
    return true;
}

/* False once the run is over. */
static bool wait_for(const struct umt_input_replay *replay, int fd, short events)
{
    struct pollfd watched[] = {{replay->stop, POLLIN, 0}, {fd, events, 0}};
    while (poll(watched, 2, -1) < 0)
        if (errno != EINTR)
            return false;
    return !watched[0].revents;
}

static bool save(struct umt_input_replay *replay, const char *bytes, size_t count)
{
    for (ssize_t written; count; bytes += written, count -= (size_t)written)
        if ((written = write(replay->saved, bytes, count)) < 0) {
            replay->cause = errno;
            return false;
        }
    return true;
}

/* The bytes from `offset` on: saved ones, else new ones. 0 at the end. */
static size_t next_chunk(struct umt_input_replay *replay, off_t offset, char *chunk)
{
    ssize_t count = pread(replay->saved, chunk, CHUNK_BYTES, offset);
    if (count < 0)
        replay->cause = errno;
    if (count)
        return count < 0 ? 0 : (size_t)count;
    do
        count =
            wait_for(replay, replay->source, POLLIN) ? read(replay->source, chunk, CHUNK_BYTES) : 0;
    while (count < 0 && errno == EAGAIN);
    return count > 0 && (replay->is_last || save(replay, chunk, (size_t)count)) ? (size_t)count : 0;
}

static bool pass_on(const struct umt_input_replay *replay, const char *bytes, size_t count)
{
    while (count && wait_for(replay, replay->to_program, POLLOUT)) {
        ssize_t written = write(replay->to_program, bytes, count);
        if (written < 0 && errno != EAGAIN)
            break;
        bytes += written > 0 ? written : 0;
        count -= written > 0 ? (size_t)written : 0;
    }
    return !count;
}

static void *relay(void *context)
{
    struct umt_input_replay *replay = context;
    char chunk[CHUNK_BYTES];
    size_t count;
    for (off_t offset = 0; (count = next_chunk(replay, offset, chunk)); offset += (off_t)count)
        if (!pass_on(replay, chunk, count))
            break;
    close(replay->to_program);
    return NULL;
}

static bool start_relay(struct umt_input_replay *replay, int *fd, struct umt_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return umt_fail(err, "cannot make a pipe: %s; check ulimit -n", strerror(errno));
    *fd = ends[0];
    replay->to_program = ends[1];
    fcntl(replay->to_program, F_SETFL, O_NONBLOCK);
    replay->stop = eventfd(0, EFD_CLOEXEC);
    int cause = replay->stop < 0 ? errno : umt_thread_start(&replay->thread, relay, replay);
    replay->is_relaying = !cause;
    return !cause || umt_fail(err, "cannot pass on standard input: %s; check ulimit -n and -u",
                              strerror(cause));
}

bool umt_input_replay_begin(struct umt_input_replay *replay, bool is_last, int *fd,
                            struct umt_error *err)
{
    bool was_used = replay->was_used;
    replay->was_used = true;
    replay->is_last = is_last;
    *fd = -1;
    if (replay->saved >= 0 && (was_used || !is_last))
        return start_relay(replay, fd, err);
    if (is_last) {
        if (replay->owns_source)
            *fd = fcntl(replay->source, F_DUPFD_CLOEXEC, 0);
        return true;
    }
    const char *path = replay->path ? replay->path : "/dev/null";
    if ((*fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return fail_reading(path, err);
    if (replay->start > 0)
        lseek(*fd, replay->start, SEEK_SET);
    return true;
}

bool umt_input_replay_end(struct umt_input_replay *replay, struct umt_error *err)
{
    if (replay->is_relaying) {
        eventfd_write(replay->stop, 1);
        pthread_join(replay->thread, NULL);
        close(replay->stop);
        replay->is_relaying = false;
    }
    return !replay->cause || fail_saving(replay->cause, err);
}

void umt_input_replay_close(struct umt_input_replay *replay)
{
    if (replay->owns_source)
        close(replay->source);
    if (replay->is_open && replay->saved >= 0)
        close(replay->saved);
    *replay = (struct umt_input_replay){0};
}
