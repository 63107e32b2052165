/* titles.h: find a column by its title in the header. */
#pragma once

#include "workloads/common/reading.h"

#define UMT_NO_COLUMN SIZE_MAX

/* The column that spells the earliest of the words, which end in NULL; or UMT_NO_COLUMN. */
size_t umt_find_title(const cell_list *header, const char *const *words);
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
