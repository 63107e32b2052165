/* columns.h: print rows of text in aligned columns. A zeroed table is empty.
 *
 *     struct umt_columns table = {0};
 *     umt_columns_left(&table, "object");
 *     umt_columns_right(&table, "size");
 *     umt_columns_next_row(&table);
 *     ...
 *     umt_columns_print(&table, stdout);
 *
 * Cells may hold anything that a recording does: control characters never reach the terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "support/vec.h"

struct umt_columns {
    UMT_VEC(struct umt_columns_cell) cells;
    UMT_VEC(size_t) widths;
    size_t next_column;
};

void umt_columns_left(struct umt_columns *table, const char *text);
void umt_columns_right(struct umt_columns *table, const char *text);
/* Right-aligned: "1.50 GiB", and "12,345". */
void umt_columns_size(struct umt_columns *table, uint64_t bytes);
void umt_columns_count(struct umt_columns *table, uint64_t count);
void umt_columns_next_row(struct umt_columns *table);
/* Also frees the table. */
void umt_columns_print(struct umt_columns *table, FILE *out);

/* Prints a line, with '?' for each control character and each byte that is not UTF-8. */
void umt_print_line(FILE *out, const char *format, ...) UMT_PRINTF(2);
