/* reading.h: what the workloads' readers share.
 *
 * A reader never guesses in silence. It notes what it took for data, for labels and for neither.
 * Where a file can be read two ways it stops, and names the option that settles it. */
#pragma once

#include <stdio.h>

#include "support/cells.h"
#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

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

/* A column that the user gave by its title, or by its number from 1. `header` may be empty.
 * A title that is a number counts as the number, up to `width`. */
bool umt_find_column(const cell_list *header, size_t width, struct cell wanted, size_t *column,
                     struct umt_error *err);
/* The same for --columns, a list of from `least` to `most`. Returns how many, or 0. */
size_t umt_find_columns(const cell_list *header, size_t width, const char *list, size_t least,
                        size_t most, size_t *columns, struct umt_error *err);
/* Whether the title is what pandas or R put over row numbers: none, "Unnamed: 0" or "...1". */
bool umt_is_untitled(struct cell title);
/* Whether the titles are those of columns without names: 0, 1, ... or V1, V2, ... or X1, X2, ...,
 * perhaps after one that is untitled. */
bool umt_are_numbered_titles(const cell_list *titles);

/* Warns of the first name that is not UTF-8, stands for a missing value, or differs from another
 * only in case or by a final period. A name may be NULL. */
void umt_check_names(const char *path, char *const *names, size_t count);
/* As the start of a cell between tabs, in which a spreadsheet sees no formula and no open quote. */
void umt_print_name(const char *name, FILE *out);
