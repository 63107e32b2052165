/* table.h: read a table of numbers as people and spreadsheets save it.
 *
 * The reader finds the delimiter (tab, semicolon, bar, comma or spaces), the decimal mark, the
 * header and the row names by itself. It passes over titles, comments, empty rows and a closing
 * note or total. An ISO date is a value: its decimal year. A missing value (an empty cell, NA, NaN,
 * #N/A, ...) is NaN, for the caller to judge. Any other text in a column that is read is an error
 * that names its line. See input.h for compression and encodings. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "support/error.h"

UMT_BEGIN_C

enum umt_table_answer { UMT_TABLE_AUTO, UMT_TABLE_YES, UMT_TABLE_NO };
enum umt_table_decimal { UMT_DECIMAL_AUTO, UMT_DECIMAL_POINT, UMT_DECIMAL_COMMA };

struct umt_table_opts {
    /* Each is a name from the header, or a number from 1. Other columns may then hold anything,
     * and rows may differ in length. With none, every column of numbers is read. */
    const char *const *columns;
    size_t column_count;
    bool transpose;        /* afterwards; the row names then name the columns */
    int header, row_names; /* enum umt_table_answer */
    int decimal;           /* enum umt_table_decimal */
};

/* Rows for a program's table of options (spec.h). The reader's messages name them as cures. */
/* clang-format off */
#define UMT_TABLE_SETTINGS(opts)                                                                   \
    {"header", "auto|yes|no", "the first row names the columns (auto)", .choice = &(opts).header}, \
    {"decimal", "auto|point|comma", "the decimal mark (auto)", .choice = &(opts).decimal}
/* clang-format on */

struct umt_table {
    size_t rows, columns; /* at least 1 each */
    double *values;       /* by rows: values[row * columns + column]; finite or NaN */
    char **names;         /* one for each column; NULL where the file gives none */
    uint64_t *lines;      /* each row's line in the file; NULL in a transposed table */
    size_t text_columns;  /* of the file, after its row names, that were passed over */
};

/* opts may be NULL. On failure the table is left zeroed. */
bool umt_table_read(const char *path, const struct umt_table_opts *opts, struct umt_table *table,
                    struct umt_error *err);
/* Accepts a zeroed table. */
void umt_table_free(struct umt_table *table);

UMT_END_C
