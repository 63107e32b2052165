/* input_replay.h: the same standard input for every run of a program.
 *
 * A file is wound back. A pipe gives up only what the program reads, which is saved for the later
 * runs: it may have no end, and the rest may be meant for the next command, as in a shell's
 * `while read` loop. A terminal is left to the last run, the only one whose prompts are seen. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "support/error.h"

struct umt_input_replay {
    int source;
    off_t start; /* where a file stood */
    int saved;   /* what the runs have read from a pipe; -1 before the first */
    bool is_open, is_terminal, is_pipe, is_socket;

    /* Of the present run, for a pipe or a socket. */
    pthread_t thread;
    int to_program, stop;
    bool is_last, is_relaying;
    int cause; /* the errno of a failure to save or read back */
};

/* `path` NULL or "-": our standard input. Close it in any case. */
bool umt_input_replay_open(struct umt_input_replay *replay, const char *path,
                           struct umt_error *err);
/* Gives a descriptor for the program, which the caller closes. `folder` is where to save the input
 * for further runs, or NULL for the last. */
bool umt_input_replay_begin(struct umt_input_replay *replay, const char *folder, int *fd,
                            struct umt_error *err);
/* After the program has ended. Fails if it did not get all of its input. */
bool umt_input_replay_end(struct umt_input_replay *replay, struct umt_error *err);
/* Accepts a zeroed one. */
void umt_input_replay_close(struct umt_input_replay *replay);
