/* reading.h: the options that the workloads' readers share, and their notes to the user.
 *
 * A reader never guesses in silence. It notes what it took for data, for labels and for neither.
 * Where a file can be read two ways it stops, and names the option that settles it. */
#pragma once

#include <stdio.h>

#include "support/cells.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

#define UMT_QUOTED_CHARS 40 /* of a cell, in a message */

enum umt_answer { UMT_AUTO, UMT_YES, UMT_NO };

struct umt_text_opts {
    const char *encoding; /* NULL: UTF-8 */
    int header, comments; /* enum umt_answer */
};

/* Rows for a program's table of options. */
/* clang-format off */
#define UMT_TEXT_SETTINGS(opts)                                                                    \
    {"encoding", "NAME", "of the input, such as UTF-16 or CP1252 (UTF-8)",                         \
     .text = &(opts).encoding},                                                                    \
    {"header", "auto|yes|no", "the first row names the columns (auto)", .choice = &(opts).header}, \
    {"comments", "auto|yes|no", "a line that begins with # is a comment (auto)",                   \
     .choice = &(opts).comments}
/* clang-format on */

/* The first few items of a list, for a message. A zeroed one is empty. */
struct umt_listing {
    struct umt_text text;
    size_t count;
};

void umt_list(struct umt_listing *listing, const char *format, ...) UMT_PRINTF(2);
/* By its number from 1, and its title if `header` has one. */
void umt_list_column(struct umt_listing *listing, const cell_list *header, size_t column);
/* "a, b and 7 more", for the caller to free. Empties the listing. */
char *umt_listing_take(struct umt_listing *listing);

/* Notes end the summary, or are the key "input" of --json. Printing them forgets them. */
void umt_note(const char *path, const char *format, ...) UMT_PRINTF(2);
/* "what a, b", unless the listing is empty. Empties it. */
void umt_note_listing(const char *path, const char *what, struct umt_listing *listing);
void umt_notes_print(FILE *out);
void umt_notes_json(struct umt_json *json);
void umt_notes_forget(void);
