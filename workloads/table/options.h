/* options.h: what the user may say about a table. */
#pragma once

#include "workloads/common/evidence.h"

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
    int decimal;   /* enum umt_decimal */
    int dates;     /* enum umt_table_dates */
};

/* Rows for a program's table of options. The reader's messages name them as cures. */
/* clang-format off */
#define UMT_TABLE_SETTINGS(opts)                                                                   \
    UMT_TEXT_SETTINGS((opts).text),                                                                \
    UMT_DECIMAL_SETTING((opts).decimal),                                                           \
    {"dates", "auto|dmy|mdy", "the order in a date such as 3/4/2024 (auto)",                       \
     .choice = &(opts).dates},                                                                     \
    {"na", "WORD,...", "further words for a missing value", .text = &(opts).missing}
/* clang-format on */
