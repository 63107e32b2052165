#include "cli/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/map.h"
#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"

enum { STATUS_TIMED_OUT = 124, STATUS_SIGNALLED = 128, GRACE_SECONDS = 3 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const int other_signals[] = {SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD};

volatile sig_atomic_t umt_interrupt;

static void note_interrupt(int number)
{
    for (size_t i = 0; i < UMT_COUNT(stop_signals); i++)
        if (number == stop_signals[i])
            umt_interrupt = number;
}

/* As under nohup. The program inherits that, and so decides for itself. */
static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void umt_catch_interrupts(void)
{
    /* A second Ctrl-C ends the process. */
    struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < UMT_COUNT(stop_signals); i++)
        if (!is_ignored(stop_signals[i]))
            sigaction(stop_signals[i], &action, NULL);
}

int umt_failure_status(void)
{
    return umt_interrupt ? STATUS_SIGNALLED + umt_interrupt : UMT_EXIT_FAILURE;
}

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

/* The program stays in our process group, to keep the terminal, so the group cannot be used. */
static void signal_descendants(int number)
{
    struct umt_map parents = {0};
    glob_t found = {0};
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        *umt_map_at(&parents, strtoull(found.gl_pathv[i] + strlen("/proc/"), NULL, 10)) =
            parent_in(found.gl_pathv[i]);
    globfree(&found);
    uint64_t self = (uint64_t)getpid();
    for (size_t i = 0; i < parents.capacity; i++) {
        const uint64_t *ancestor = parents.entries[i].used ? &parents.entries[i].value : NULL;
        for (size_t depth = 0; ancestor && *ancestor != self; depth++)
            ancestor = depth < parents.count ? umt_map_find(&parents, *ancestor) : NULL;
        if (ancestor)
            kill((pid_t)parents.entries[i].key, number);
    }
    umt_map_free(&parents);
}

static _Noreturn void become_program(const struct umt_child *child, const sigset_t *mask,
                                     int report)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    for (int stream = 0; stream < 3; stream++)
        if (child->streams[stream] >= 0)
            dup2(child->streams[stream], stream);
    if (child->prepare)
        child->prepare(child->context);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(child->arguments[0], child->arguments);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0);
}

/* Returns 0, or the errno of what failed. */
static int start(const struct umt_child *child, const sigset_t *mask, pid_t *pid)
{
    int report[2], cause = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    fflush(NULL);
    *pid = fork();
    if (*pid == 0)
        become_program(child, mask, report[1]);
    if (*pid < 0)
        cause = errno;
    close(report[1]);
    if (*pid > 0 && read(report[0], &cause, sizeof cause) > 0)
        waitpid(*pid, NULL, 0);
    close(report[0]);
    return cause;
}

static void pass_on_next_signal(const sigset_t *awaited, double seconds, pid_t pid)
{
    seconds = fmin(fmax(seconds, 0), 3600);
    struct timespec wait = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    siginfo_t info;
    int number = sigtimedwait(awaited, &info, &wait);
    if (number < 0 || number == SIGCHLD)
        return;
    if (!is_ignored(number))
        note_interrupt(number);
    if (info.si_code != SI_KERNEL) /* a terminal signals the whole group by itself */
        kill(pid, number);
}

static void await_end(pid_t pid, const sigset_t *awaited, double deadline,
                      struct umt_child_result *result)
{
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != pid && ended >= 0;) {
        if (ended > 0) /* an orphan of the program */
            continue;
        if (umt_monotonic_seconds() >= deadline) {
            signal_descendants(result->timed_out ? SIGKILL : SIGTERM);
            result->timed_out = true;
            deadline = umt_monotonic_seconds() + GRACE_SECONDS;
        }
        pass_on_next_signal(awaited, deadline - umt_monotonic_seconds(), pid);
    }
    if (result->timed_out) {
        signal_descendants(SIGKILL);
        result->status = STATUS_TIMED_OUT;
    } else {
        result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        result->status = result->signal ? STATUS_SIGNALLED + result->signal : WEXITSTATUS(status);
    }
}

static bool explain_start(const char *program, int cause, struct umt_error *err)
{
    if (cause == ENOENT && !strchr(program, '/') && access(program, F_OK) == 0) {
        char *quoted = umt_shell_quote(program);
        umt_error_set(err, "cannot run %s: it is not on the PATH; write ./%s", program, quoted);
        free(quoted);
        return false;
    }
    return umt_fail(err, "cannot run %s: %s; %s", program, strerror(cause),
                    cause == EACCES ? "check that it is a program, and chmod +x it"
                                    : "check the path, or build it first");
}

bool umt_child_run(const struct umt_child *child, struct umt_child_result *result,
                   struct umt_error *err)
{
    *result = (struct umt_child_result){0};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < UMT_COUNT(stop_signals); i++)
        sigaddset(&awaited, stop_signals[i]);
    for (size_t i = 0; i < UMT_COUNT(other_signals); i++)
        sigaddset(&awaited, other_signals[i]);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the exit status is lost */
    if (child->timeout_seconds)
        prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans stay our descendants */
    sigprocmask(SIG_BLOCK, &awaited, &before);

    double started = umt_monotonic_seconds();
    pid_t pid = -1;
    int cause = start(child, &before, &pid);
    if (!cause)
        await_end(pid, &awaited,
                  child->timeout_seconds ? started + child->timeout_seconds : INFINITY, result);
    result->wall_seconds = umt_monotonic_seconds() - started;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return !cause || explain_start(child->arguments[0], cause, err);
}

void umt_child_follow(const struct umt_child_result *result)
{
    if (!result->signal)
        return;
    fflush(NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* keep the program's core file */
    signal(result->signal, SIG_DFL);
    raise(result->signal);
}
