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

#include "workloads/table/options.h"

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
