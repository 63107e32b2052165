/* notation.h: find how a table writes its numbers and dates, and read a cell accordingly. */
#pragma once

#include "workloads/table/labels.h"

struct notation {
    char decimal_mark;
    bool month_first;
};

bool notation_find(const struct layout *layout, const struct columns *columns,
                   const struct umt_table_opts *opts, struct notation *notation,
                   struct umt_error *err);
/* False for text. A missing value is NaN. */
bool notation_read(const struct records *records, struct notation notation, struct cell cell,
                   double *value);
