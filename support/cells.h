/* cells.h: cut a record into cells, and say what a cell holds. Cells point into the file's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "support/vec.h"

struct cell {
    const char *chars; /* without its quotes and the blanks around it */
    size_t length;
    bool quoted;
};

typedef UMT_VEC(struct cell) cell_list;

/* An empty cell for a column that the list lacks. */
static inline struct cell cells_at(const cell_list *cells, size_t column)
{
    return column < cells->count ? cells->items[column] : (struct cell){.chars = ""};
}

enum cell_kind { CELL_EMPTY, CELL_MISSING, CELL_VALUE, CELL_TEXT };

/* Replaces the list's content. A space as the delimiter means any run of blanks. */
void cells_split(const char *chars, size_t length, char delimiter, cell_list *cells);
void cells_drop_empty_end(cell_list *cells);

/* `mark` is the decimal mark, '.' or ','. Sets *value, to NaN unless the cell holds a number. */
enum cell_kind cell_read(struct cell cell, char mark, double *value);
/* While the decimal mark is unknown: either will do. */
enum cell_kind cell_kind(struct cell cell);
/* Whether the text begins with a spreadsheet's error, such as #N/A, #REF! or #DIV/0!. Those are
 * cells, and no comments. */
bool cell_begins_with_error(const char *text);
bool cell_has_digit(struct cell cell);
/* Digits alone. */
bool cell_is_whole(struct cell cell);

static inline bool cells_equal(struct cell one, struct cell other)
{
    return one.length == other.length && !memcmp(one.chars, other.chars, one.length);
}

static inline bool cell_is(struct cell cell, const char *text)
{
    return cells_equal(cell, (struct cell){text, strlen(text), false});
}

/* Whether the cell is one of the words, which end in NULL, in any case. */
bool cell_is_among(struct cell cell, const char *const *words);
/* The marks between words do not matter either: "Hugo symbol" spells Hugo_Symbol. */
bool cell_spells(struct cell cell, const char *word);
bool cell_spells_any(struct cell cell, const char *const *words);
/* On one line, for the caller to free. NULL for an empty cell. */
char *cell_name(struct cell cell);
