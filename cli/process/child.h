/* child.h: run one program to its end, and pass on the signals that are meant for it. */
#pragma once

#include <signal.h>

#include "support/error.h"

struct umt_child {
    char **arguments;
    int streams[3];                       /* descriptors for its standard streams; -1: ours */
    double timeout_seconds;               /* then it and all that it started are ended; 0: never */
    void (*prepare)(const void *context); /* optional; runs in the child, before the program */
    const void *context;
};

struct umt_child_result {
    int status; /* as a shell gives it: 128 + a signal, 124 after a timeout */
    int signal; /* that killed it; 0 if none, or after a timeout */
    bool timed_out;
    bool left_processes; /* some may still be running, as after `app &` */
    double wall_seconds;
};

/* Fails only if the program cannot be started. */
bool umt_child_run(const struct umt_child *child, struct umt_child_result *result,
                   struct umt_error *err);
/* Ends this process by the signal that killed the program. Returns if none did. */
void umt_child_follow(const struct umt_child_result *result);

/* The signal by which the user asked umtune to stop, or 0. Outside umt_child_run such a signal
 * ends this process, unless umt_catch_interrupts was called. After that, nor does SIGPIPE. */
extern volatile sig_atomic_t umt_interrupt;
void umt_catch_interrupts(void);
/* 128 + that signal, or else 1. */
int umt_failure_status(void);
