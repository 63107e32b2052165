/* layout.h: find a table's header and its rows of data, among titles, units and closing notes. */
#pragma once

#include "workloads/common/titles.h"
#include "workloads/table/records.h"

struct tally {
    size_t of[CELL_TEXT + 1]; /* cells, by kind */
    size_t whole;             /* values of digits alone */
};

struct layout {
    const struct records *records;
    size_t first_row, end_row;     /* the rows of data */
    cell_list header;              /* by column; empty if there is none */
    uint64_t header_line;          /* if there is one */
    cell_list first_cells;         /* of the first row of data */
    UMT_VEC(struct tally) tallies; /* by column, over the sampled rows that hold a value */
};

/* `layout` starts zeroed, and is freed in any case. */
bool layout_find(const struct records *records, const struct umt_text_opts *opts,
                 struct layout *layout, struct umt_error *err);
void layout_free(struct layout *layout);

/* Whether it stands over names or ids: "sample", "gene", "patient_id", "ProbeID" and the like. */
bool is_label_title(struct cell title);

static inline size_t tally_filled(struct tally tally)
{
    return tally.of[CELL_MISSING] + tally.of[CELL_VALUE] + tally.of[CELL_TEXT];
}

static inline struct tally layout_tally(const struct layout *layout, size_t column)
{
    return column < layout->tallies.count ? layout->tallies.items[column] : (struct tally){0};
}

static inline bool layout_holds_text(const struct layout *layout, size_t column)
{
    struct tally tally = layout_tally(layout, column);
    return tally.of[CELL_TEXT] > tally.of[CELL_VALUE];
}
