/* input.h: read a text file as people save it.
 *
 * The file may be plain or gzip, whatever its name; "-" is standard input. `encoding` is the user's
 * --encoding, or NULL for UTF-8 (decoder.h). A damaged or truncated gzip stream is an error. */
#pragma once

#include "support/error.h"
#include "support/text.h"

#include <stdint.h>

UMT_BEGIN_C

struct umt_input;

struct umt_text_line {
    char *chars; /* ends in a NUL, without its newline; may be changed; lasts until the next line */
    size_t length;
    uint64_t number; /* from 1 */
};

struct umt_input *umt_input_open(const char *path, const char *encoding, struct umt_error *err);
/* Returns 1 and fills *line, 0 at the end, or -1 and fills *err. A line may hold up to 1 GiB. */
int umt_input_line(struct umt_input *input, struct umt_text_line *line, struct umt_error *err);
/* For a progress bar: from 0 to 1, and always 0 for a pipe. */
double umt_input_share_read(const struct umt_input *input);
/* Accepts NULL. */
void umt_input_close(struct umt_input *input);

/* The whole text. `text` starts zeroed, and the caller frees it in any case. On success its
 * `chars` is never NULL. Refuses a text of more than `limit` bytes. */
bool umt_input_whole(const char *path, const char *encoding, uint64_t limit, struct umt_text *text,
                     struct umt_error *err);

UMT_END_C
