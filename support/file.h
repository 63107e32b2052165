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

/* Whether both exist and are one file, however they are spelled. */
bool umt_path_same_file(const char *one, const char *other);
/* Fails if writing to `output` would destroy `input`. Either may be NULL. */
bool umt_output_spares(const char *output, const char *input, struct umt_error *err);

/* A regular file is written beside its path, and takes its place only when whole. Anything else
 * (a pipe, a device, a link) is written through. Open it before long work, to fail early. */
struct umt_output {
    FILE *stream;
    char *path, *draft_path;
};

bool umt_output_open(struct umt_output *output, const char *path, struct umt_error *err);
bool umt_output_commit(struct umt_output *output, struct umt_error *err);
/* Accepts a zeroed, failed or committed output. */
void umt_output_discard(struct umt_output *output);

UMT_END_C
