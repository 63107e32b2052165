/* file.h: read a whole file, and write one without endangering what it replaces. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "support/error.h"
#include "support/text.h"

UMT_BEGIN_C

/* Appends the file to `content`, which the caller frees in any case. Refuses past `limit` bytes. */
bool umt_file_read(const char *path, uint64_t limit, struct umt_text *content,
                   struct umt_error *err);

/* Whether `ulimit -f` allows a file of this size. Writing past it raises a fatal signal. */
bool umt_file_size_allowed(uint64_t bytes);

/* Puts a descriptor that fails in the same way in place of each closed standard stream, so that no
 * file takes its number, and with it our messages. Call it first in main. */
void umt_reserve_standard_streams(void);

/* Whether both exist and are one file, however they are spelled. */
bool umt_path_same_file(const char *one, const char *other);
bool umt_path_is_pipe(const char *path);
/* The file that writing to `path` reaches through symbolic links, for the caller to free. It need
 * not exist. NULL if that is no regular file, or is an open descriptor such as /dev/stdout or "-".
 */
char *umt_path_target(const char *path);

/* Fails if writing to `output` would destroy `input`, where "-" is standard input. Either may be
 * NULL. */
bool umt_output_spares(const char *output, const char *input, struct umt_error *err);
/* Fails if one output would replace the other. Either may be NULL, and neither need exist. */
bool umt_outputs_differ(const char *one, const char *other, struct umt_error *err);

/* A regular file is written without a name, and replaces the old one only when whole, so a failure
 * or a signal leaves all as it was. It keeps the old one's permissions, and links to it stay links.
 * A pipe, a device or standard output ("-") is written through. Open it before long work, to fail
 * early. */
struct umt_output {
    FILE *stream;
    char *path;
    char *target;     /* NULL if it is written through */
    char *draft_path; /* NULL while it has no name */
};

bool umt_output_open(struct umt_output *output, const char *path, struct umt_error *err);
bool umt_output_commit(struct umt_output *output, struct umt_error *err);
/* Accepts a zeroed, failed or committed output. */
void umt_output_discard(struct umt_output *output);

UMT_END_C
