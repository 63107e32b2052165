/* layout.h: find where the numbers stand among a table's records, and how they are written. */
#pragma once

#include "workloads/table/records.h"
#include "workloads/table/table.h"

struct layout {
    size_t first_row, end_row;       /* the rows of data */
    size_t first_column, end_column; /* row names and an empty margin stand before them */
    size_t name_column;              /* holds the row names, if it is below first_column */
    cell_list header;                /* by column; empty if there is no header */
    UMT_VEC(size_t) text_columns;    /* among those of data, ascending: remarks and labels */
    char decimal_mark;
};

/* `layout` starts zeroed, and is freed in any case. */
bool layout_find(const struct records *records, const struct umt_table_opts *opts,
                 struct layout *layout, struct umt_error *err);
void layout_free(struct layout *layout);
