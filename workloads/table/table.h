/* table.h: read a table of numbers as people and spreadsheets save it.
 *
 * The reader finds the delimiter (records.h), the header and the rows of data (layout.h), the
 * columns of labels (labels.h), and how numbers and dates are written (notation.h). It notes what
 * it found (reading.h). A date is a value: its decimal year. A missing value (an empty cell, NA,
 * NaN, #N/A, ...) is NaN, for the caller to judge. Any other text among the data is an error that
 * names its line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "workloads/common/reading.h"

enum umt_table_decimal { UMT_DECIMAL_AUTO, UMT_DECIMAL_POINT, UMT_DECIMAL_COMMA };
enum umt_table_dates { UMT_DATES_AUTO, UMT_DAY_FIRST, UMT_MONTH_FIRST };

struct umt_table_opts {
    /* Each is a name from the header, or a number from 1. Other columns may then hold anything,
     * and rows may differ in length. With none, every column of numbers is read. */
    const char *const *columns;
    size_t column_count;
    const char *ignored; /* columns that are no data, with commas between; may be NULL */
    const char *missing; /* further words for a missing value, likewise */
    bool transpose;      /* afterwards; the row names then name the columns */
    struct umt_text_opts text;
    int row_names; /* enum umt_answer */
    int decimal;   /* enum umt_table_decimal */
    int dates;     /* enum umt_table_dates */
};

/* Rows for a program's table of options. The reader's messages name them as cures. */
/* clang-format off */
#define UMT_TABLE_SETTINGS(opts)                                                                   \
    UMT_TEXT_SETTINGS((opts).text),                                                                \
    {"decimal", "auto|point|comma", "the decimal mark (auto)", .choice = &(opts).decimal},         \
    {"dates", "auto|dmy|mdy", "the order in a date such as 3/4/2024 (auto)",                       \
     .choice = &(opts).dates},                                                                     \
    {"na", "WORD,...", "further words for a missing value", .text = &(opts).missing}
/* clang-format on */

struct umt_table {
    size_t rows, columns; /* at least 1 each */
    double *values;       /* by rows: values[row * columns + column]; finite or NaN */
    char **names;         /* one for each column; NULL where the file gives none */
    uint64_t *lines;      /* each row's line in the file; NULL in a transposed table */
};

/* On failure the table is left zeroed. */
bool umt_table_read(const char *path, const struct umt_table_opts *opts, struct umt_table *table,
                    struct umt_error *err);
/* Accepts a zeroed table. */
void umt_table_free(struct umt_table *table);
