/* records.h: cut a table's text into records, and find its delimiter.
 *
 * A record is a line, or several where a quoted cell holds a line break. */
#pragma once

#include <stdint.h>

#include "workloads/table/options.h"

/* The end of a table shows what its rows are like, as no title or header stands there. */
#define SAMPLE_RECORDS 32

struct record {
    const char *chars;
    size_t length;
    uint64_t line;
};

struct records {
    UMT_VEC(struct record) rows; /* none is empty or a comment */
    UMT_VEC(struct record) comments;
    cell_list missing_words; /* from --na */
    char delimiter;
};

/* `records` starts zeroed, points into the text, and is freed in any case. */
bool records_find(const char *text, const struct umt_table_opts *opts, struct records *records,
                  struct umt_error *err);
void records_free(struct records *records);

bool records_is_missing(const struct records *records, struct cell cell);
/* For finding the layout: dates are values, and so are "<0.5" and "n.d.", which stand for one. */
enum cell_kind records_kind(const struct records *records, struct cell cell);

static inline void records_split(const struct records *records, size_t row, cell_list *cells)
{
    const struct record *record = &records->rows.items[row];
    cells_split(record->chars, record->length, records->delimiter, cells);
}

static inline size_t records_first_sample(const struct records *records)
{
    return records->rows.count > SAMPLE_RECORDS ? records->rows.count - SAMPLE_RECORDS : 0;
}
