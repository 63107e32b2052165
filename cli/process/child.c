#include "cli/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process/process_tree.h"
#include "support/numbers.h"
#include "support/text.h"

enum { STATUS_TIMED_OUT = 124, STATUS_SIGNALLED = 128, GRACE_SECONDS = 3 };

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
/* These must stop umtune too, for the shell to get its terminal back. */
static const int job_control_signals[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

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
    /* Caught and not ignored, which the program would inherit. */
    action.sa_flags = SA_RESTART;
    if (!is_ignored(SIGPIPE))
        sigaction(SIGPIPE, &action, NULL);
}

int umt_failure_status(void)
{
    return umt_interrupt ? STATUS_SIGNALLED + umt_interrupt : UMT_EXIT_FAILURE;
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

/* A terminal signals its whole process group, but tells only the session's leader of a hangup. */
static bool reached_program(const siginfo_t *info)
{
    int number = info->si_signo;
    return info->si_code == SI_KERNEL &&
           (number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
            (number == SIGHUP && getsid(0) != getpid()));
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
    if (!reached_program(&info))
        kill(pid, number);
}

static void await_end(pid_t pid, const sigset_t *awaited, double deadline,
                      const struct umt_map *others, struct umt_child_result *result)
{
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != pid && ended >= 0;) {
        if (ended > 0) /* an orphan of the program */
            continue;
        if (umt_monotonic_seconds() >= deadline) {
            umt_signal_descendants(others, result->timed_out ? SIGKILL : SIGTERM);
            result->timed_out = true;
            deadline = umt_monotonic_seconds() + GRACE_SECONDS;
        }
        pass_on_next_signal(awaited, deadline - umt_monotonic_seconds(), pid);
    }
    if (result->timed_out) {
        umt_signal_descendants(others, SIGKILL);
        result->status = STATUS_TIMED_OUT;
    } else {
        result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        result->status = result->signal ? STATUS_SIGNALLED + result->signal : WEXITSTATUS(status);
        umt_reap_children();
        result->left_processes = umt_signal_descendants(others, 0);
    }
}

static bool explain_start(const char *program, int cause, struct umt_error *err)
{
    bool exists = access(program, F_OK) == 0, is_path = strchr(program, '/');
    if (cause == ENOENT && exists && !is_path) {
        char *quoted = umt_shell_quote(program);
        umt_error_set(err, "cannot run %s: it is not on the PATH; write ./%s", program, quoted);
        free(quoted);
        return false;
    }
    if (cause == ENOENT && exists)
        return umt_fail(err,
                        "cannot run %s: its interpreter is missing; check its #! line, which "
                        "must not end as Windows ends lines",
                        program);
    const char *cure = cause == EACCES        ? "check that it is a program, and chmod +x it"
                       : strchr(program, '=') ? "set variables before umtune, or put `env` first"
                                              : "check the path, or build it first";
    return umt_fail(err, "cannot run %s: %s; %s", program, strerror(cause), cure);
}

bool umt_child_run(const struct umt_child *child, struct umt_child_result *result,
                   struct umt_error *err)
{
    *result = (struct umt_child_result){0};
    sigset_t awaited, before;
    sigfillset(&awaited);
    for (size_t i = 0; i < UMT_COUNT(job_control_signals); i++)
        sigdelset(&awaited, job_control_signals[i]);
    signal(SIGCHLD, SIG_DFL);         /* if it is ignored, the exit status is lost */
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans stay our descendants */
    fflush(NULL);
    sigprocmask(SIG_BLOCK, &awaited, &before);

    /* Such as the logger in `umtune ... > >(tee log)`, which the shell leaves to us. */
    struct umt_map others = umt_descendants(&(struct umt_map){0});
    double started = umt_monotonic_seconds();
    pid_t pid = -1;
    int cause = start(child, &before, &pid);
    if (!cause)
        await_end(pid, &awaited,
                  child->timeout_seconds ? started + child->timeout_seconds : INFINITY, &others,
                  result);
    result->wall_seconds = umt_monotonic_seconds() - started;
    umt_map_free(&others);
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
