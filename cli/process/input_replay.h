/* input_replay.h: the same standard input for every run of a program.
 *
 * A file is opened again. A pipe is passed on as the program reads it, and its bytes are saved for
 * the later runs; it is never read to its end first, since it may have none. A terminal is left to
 * the last run, the only one whose prompts are seen. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "support/error.h"

struct umt_input_replay {
    int source;
    const char *path; /* of a file or device; NULL for a pipe or a terminal */
    off_t start;      /* where a file stood */
    int saved;        /* what a pipe has given so far; -1 for others */
    bool is_open, owns_source, is_terminal, was_used;

    /* Of the present run, for a pipe. */
    pthread_t thread;
    int to_program, stop;
    bool is_last, is_relaying;
    int cause; /* the errno of a failure to save or read back */
};

/* `path` NULL: our standard input. A pipe's bytes are saved in `folder`. Close it in any case. */
bool umt_input_replay_open(struct umt_input_replay *replay, const char *path, const char *folder,
                           struct umt_error *err);
/* Gives a descriptor for the program, which the caller closes, or -1 if it inherits ours. */
bool umt_input_replay_begin(struct umt_input_replay *replay, bool is_last, int *fd,
                            struct umt_error *err);
/* After the program has ended. Fails if it did not get all of its input. */
bool umt_input_replay_end(struct umt_input_replay *replay, struct umt_error *err);
/* Accepts a zeroed one. */
void umt_input_replay_close(struct umt_input_replay *replay);
