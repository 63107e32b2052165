/* table.h: the rows of a text table, as tools, people and spreadsheets write it.
 *
 * The header names the columns, in any order and case, among any others. It also gives the
 * delimiter. Titles above it, # comments and empty rows are passed over. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/error.h"

#define UMT_TABLE_MAX_COLUMNS 8

struct umt_table;

struct umt_table_layout {
    const char *columns[UMT_TABLE_MAX_COLUMNS]; /* each with its other names: "address|addr" */
    size_t required;                            /* the first so many */
    size_t usual;       /* without a header, the first so many stand in order */
    const char *header; /* for a file that lacks one: what it should begin with */
    /* May be NULL. Whether the line is surely a row, even if it begins like a comment; with
     * `first`, whether a file without a header can begin with it. */
    bool (*is_row)(struct umt_table *table, bool first);
};

struct umt_table *umt_table_open(const char *path, const char *encoding,
                                 const struct umt_table_layout *layout, struct umt_error *err);
/* Moves to the next row. Returns 1, 0 at the end, or -1 and fills *err. */
int umt_table_next(struct umt_table *table, struct umt_error *err);
/* Accepts NULL. */
void umt_table_close(struct umt_table *table);

/* Of the present row. A column that the file lacks is empty. Text lasts until the next row. */
const char *umt_table_text(struct umt_table *table, size_t column);
/* Whether the cell is empty, or says NA or the like. */
bool umt_table_lacks(const struct umt_table *table, size_t column);
/* The index of the word that the cell spells, in any case, or `count`. A word may be "a|b". */
size_t umt_table_word(const struct umt_table *table, size_t column, const char *const *words,
                      size_t count);
bool umt_table_number(struct umt_table *table, size_t column, uint64_t *number,
                      struct umt_error *err);
/* Whether 1,024 without quotes has spilt from the column into the next. */
bool umt_table_spills(struct umt_table *table, size_t column, size_t next);

/* Whether the cell is UTF-8. It ends the life of that column's last text. */
bool umt_table_check_name(struct umt_table *table, size_t column, struct umt_error *err);
/* Puts the path and the present line before the message. Returns false. */
bool umt_table_blame(const struct umt_table *table, struct umt_error *err);
double umt_table_share_read(const struct umt_table *table);
