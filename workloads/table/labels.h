/* labels.h: tell a table's columns of data from its row names, ids and annotations. */
#pragma once

#include "workloads/table/layout.h"

struct columns {
    UMT_VEC(size_t) data;   /* those that are read, in the order of the result */
    UMT_VEC(size_t) labels; /* the others, unless the user chose the columns */
    size_t names;           /* the column of row names, or UMT_NO_COLUMN */
    size_t width;           /* of a row, without an empty margin on the right */
};

/* `columns` starts zeroed, and is freed in any case. Gives the header the first cell that R's
 * write.table leaves out. */
bool columns_find(struct layout *layout, const struct umt_table_opts *opts, struct columns *columns,
                  struct umt_error *err);
void columns_free(struct columns *columns);
