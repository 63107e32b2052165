/* The process, and its choice of GPU. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fake/inspection.h"
#include "tests/puppet/puppet.h"

CUresult use_device(int device)
{
    CUcontext context;
    CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
    return result ? result : cuCtxSetCurrent(context);
}

static CUresult choose_device(char **words)
{
    stream = NULL;
    return use_device((int)size_or(words[0], 0));
}

static CUresult release_context(char **words)
{
    (void)words;
    return DRIVER(cuDevicePrimaryCtxRelease)(0);
}

static CUresult print_context_state(char **words)
{
    (void)words;
    unsigned flags;
    int is_active;
    TRY(DRIVER(cuDevicePrimaryCtxGetState)(0, &flags, &is_active));
    puts(is_active ? "active" : "inactive");
    return CUDA_SUCCESS;
}

static CUresult say(char **words)
{
    return puts(words[0]) < 0 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult nap(char **words)
{
    return usleep(size_or(words[0], 0) * 1000) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult touch(char **words)
{
    FILE *file = fopen(words[0], "w");
    return file && !fclose(file) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

static CUresult await_file(char **words)
{
    while (access(words[0], F_OK))
        usleep(1000);
    return CUDA_SUCCESS;
}

static CUresult die(char **words)
{
    int number = (int)size_or(words[0], SIGKILL);
    if (!words[0] || !words[1])
        return raise(number) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
    sleep(1); /* for the recording to be flushed */
    kill((pid_t)size_or(words[1], 0), number);
    pause();
    return CUDA_SUCCESS;
}

static CUresult leave(char **words)
{
    (has_word(words, "at-once") ? _exit : exit)((int)size_or(words[0], 0));
    return CUDA_ERROR_UNKNOWN;
}

static int handler_status;

static void leave_in_handler(int number)
{
    (void)number;
    _exit(handler_status);
}

static CUresult leave_on_signal(char **words)
{
    handler_status = (int)size_or(words[0], 0);
    signal(SIGUSR1, leave_in_handler);
    fake_raise_inside(SIGUSR1);
    return CUDA_ERROR_UNKNOWN;
}

/* Steps cannot hold steps, so a comma stands for a space. */
static void restore_spaces(char **words)
{
    for (char **word = words; *word; word++)
        for (char *c = *word; *c; c++)
            *c = (char)(*c == ',' ? ' ' : *c);
}

static CUresult run_another(char **words)
{
    pid_t child;
    int status;
    restore_spaces(words);
    bool ran = posix_spawn(&child, "/proc/self/exe", NULL, NULL, words - 1, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    return ran && status == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

static CUresult become_another(char **words)
{
    restore_spaces(words);
    execv("/proc/self/exe", words - 1);
    return CUDA_ERROR_UNKNOWN;
}

/* What it takes is kept in a list, for "empty-heap". */
static void **hoard;
static struct rlimit usual_data_limit;

static CUresult fill_heap(char **words)
{
    (void)words;
    getrlimit(RLIMIT_DATA, &usual_data_limit);
    setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual_data_limit.rlim_max});
    for (void **piece; (piece = malloc(1024)); hoard = piece)
        *piece = hoard;
    return CUDA_SUCCESS;
}

static CUresult empty_heap(char **words)
{
    (void)words;
    setrlimit(RLIMIT_DATA, &usual_data_limit);
    for (void **next; hoard; hoard = next) {
        next = *hoard;
        free((void *)hoard);
    }
    return CUDA_SUCCESS;
}

static CUresult print_peak_memory(char **words)
{
    (void)words;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld KiB\n", usage.ru_maxrss);
    return CUDA_SUCCESS;
}

const struct verb process_verbs[] = {
    {"device", choose_device}, /* NUMBER */
    {"release-context", release_context},
    {"context-state", print_context_state},
    {"say", say},     /* WORD */
    {"sleep", nap},   /* MILLISECONDS */
    {"touch", touch}, /* FILE, as the next */
    {"await", await_file},
    {"signal", die}, /* NUMBER [PROCESS]: for another process, it waits to be signalled back */
    {"exit", leave}, /* STATUS [at-once] */
    {"exit-in-handler", leave_on_signal}, /* STATUS: the signal interrupts the driver */
    {"exec", become_another},             /* STEP..., as the next */
    {"child", run_another},
    {"fill-heap", fill_heap}, /* until malloc fails */
    {"empty-heap", empty_heap},
    {"resident", print_peak_memory},
    {0},
};
