#include "cli/process/input_replay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/text.h"
#include "support/thread.h"

/* The program's pipe holds one chunk, so that it has room only once the program has read it all. */
enum { CHUNK_BYTES = PIPE_BUF };

static bool fail_saving(int cause, struct umt_error *err)
{
    return umt_fail(err,
                    "cannot keep standard input for the next run: %s; set TMPDIR to a folder with "
                    "room, or give --stdin FILE",
                    strerror(cause));
}

static bool fail_passing(int cause, struct umt_error *err)
{
    return umt_fail(err, "cannot pass on standard input: %s; check ulimit -n and -u",
                    strerror(cause));
}

bool umt_input_replay_open(struct umt_input_replay *replay, const char *path, struct umt_error *err)
{
    path = path ? path : "-";
    int source = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
                                   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    *replay = (struct umt_input_replay){.source = source, .saved = -1, .is_open = source >= 0};
    struct stat status;
    if (source < 0 || fstat(source, &status) != 0)
        return umt_fail(err, "cannot read %s: %s; check the path", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return umt_fail(err, "the standard input %s is a folder; name a file", path);
    replay->start = lseek(source, 0, SEEK_CUR);
    replay->is_terminal = isatty(source);
    replay->is_pipe = S_ISFIFO(status.st_mode);
    replay->is_socket = S_ISSOCK(status.st_mode);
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

static bool pass_on_saved(struct umt_input_replay *replay)
{
    char chunk[CHUNK_BYTES];
    for (off_t offset = 0; wait_for(replay, replay->to_program, POLLOUT);) {
        ssize_t count = pread(replay->saved, chunk, sizeof chunk, offset);
        if (count == 0)
            return true;
        if (count < 0 || write(replay->to_program, chunk, (size_t)count) != count) {
            replay->cause = errno;
            break;
        }
        offset += count;
    }
    return false;
}

/* Copies the source's next chunk to the program, and leaves it in the source too. Returns its
 * bytes, or 0 at the end of the source or of the run. */
static size_t offer(const struct umt_input_replay *replay)
{
    char chunk[CHUNK_BYTES];
    while (wait_for(replay, replay->source, POLLIN)) {
        ssize_t count =
            replay->is_pipe
                ? tee(replay->source, replay->to_program, CHUNK_BYTES, SPLICE_F_NONBLOCK)
                : recv(replay->source, chunk, sizeof chunk, MSG_PEEK | MSG_DONTWAIT);
        if (count > 0 && replay->is_socket)
            count = write(replay->to_program, chunk, (size_t)count);
        if (count >= 0 || errno != EAGAIN)
            return count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* Takes so many bytes out of the source, and saves them if a run may follow. */
static bool take(struct umt_input_replay *replay, size_t bytes)
{
    char chunk[CHUNK_BYTES];
    ssize_t count = read(replay->source, chunk, bytes), written;
    for (ssize_t done = 0; !replay->is_last && done < count; done += written)
        if ((written = write(replay->saved, chunk + done, (size_t)(count - done))) < 0) {
            replay->cause = errno;
            return false;
        }
    return count > 0;
}

static void pass_on_new(struct umt_input_replay *replay)
{
    for (size_t offered; (offered = offer(replay));) {
        int unread = 0;
        if (!wait_for(replay, replay->to_program, POLLOUT))
            ioctl(replay->to_program, FIONREAD, &unread);
        if ((size_t)unread >= offered || !take(replay, offered - (size_t)unread))
            return;
    }
}

static void *relay(void *context)
{
    struct umt_input_replay *replay = context;
    if (pass_on_saved(replay))
        pass_on_new(replay);
    close(replay->to_program);
    return NULL;
}

static bool start_relay(struct umt_input_replay *replay, int *fd, struct umt_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_passing(errno, err);
    *fd = ends[0];
    replay->to_program = ends[1];
    fcntl(replay->to_program, F_SETPIPE_SZ, CHUNK_BYTES);
    replay->stop = eventfd(0, EFD_CLOEXEC);
    int cause = replay->stop < 0 ? errno : umt_thread_start(&replay->thread, relay, replay);
    replay->is_relaying = !cause;
    return !cause || fail_passing(cause, err);
}

bool umt_input_replay_begin(struct umt_input_replay *replay, const char *folder, int *fd,
                            struct umt_error *err)
{
    replay->is_last = !folder;
    if ((replay->is_pipe || replay->is_socket) && folder && replay->saved < 0) {
        char *path = umt_format("%s/input", folder);
        replay->saved = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        free(path);
        if (replay->saved < 0)
            return fail_saving(errno, err);
    }
    if (replay->saved >= 0)
        return start_relay(replay, fd, err);
    lseek(replay->source, replay->start, SEEK_SET);
    *fd = replay->is_terminal && !replay->is_last ? open("/dev/null", O_RDONLY | O_CLOEXEC)
                                                  : fcntl(replay->source, F_DUPFD_CLOEXEC, 0);
    return *fd >= 0 || fail_passing(errno, err);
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
    if (replay->is_open) {
        close(replay->source);
        if (replay->saved >= 0)
            close(replay->saved);
    }
    *replay = (struct umt_input_replay){0};
}
