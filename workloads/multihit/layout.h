/* layout.h: find the form of a file of mutations, and its columns, from its first rows.
 *
 *     Hugo_Symbol ... Variant_Classification ... Tumor_Sample_Barcode     a header, as in MAF
 *     TP53 patient-7                                                      a list without one
 *     17 309 -1 55 254        a combined matrix: genes, samples, -1, tumours, normals; then a row
 *                             "GENE-NUMBER SAMPLE-NUMBER 0|1 GENE SAMPLE" for each pair, with the
 *                             tumours numbered first */
#pragma once

#include "support/input.h"
#include "workloads/common/titles.h"

#define MH_OPENING_ROWS 32

struct mh_read_opts {
    struct umt_text_opts text;
    const char *columns; /* GENE,SAMPLE[,CLASS]; may be NULL */
    const char *classes; /* those that count, with commas between; NULL: the usual ones */
    const char *prefix;  /* before "columns" and "header" in the options that a message names */
};

enum mh_role { MH_GENE, MH_SAMPLE, MH_CLASS, MH_FLAG, MH_ROLES };
enum mh_head {
    MH_HEAD_GENES,
    MH_HEAD_SAMPLES,
    MH_HEAD_MARK,
    MH_HEAD_TUMORS,
    MH_HEAD_NORMALS,
    MH_HEAD_CELLS
};

struct mh_layout {
    char delimiter;
    size_t first_row;     /* of data, among the opening rows; the one before it is the header */
    uint64_t header_line; /* if first_row is not 0 */
    cell_list titles;     /* by column; empty without a header */
    size_t width, places[MH_ROLES];
    bool is_combined;
    uint64_t head[MH_HEAD_CELLS];
};

/* `layout` starts zeroed, and points into the rows. The caller frees its titles in any case. */
bool mh_layout_find(const struct umt_text_line *rows, size_t count, const struct mh_read_opts *opts,
                    struct mh_layout *layout, struct umt_error *err);
/* Leaves out empty cells at the end. */
void mh_layout_split(const struct mh_layout *layout, const char *line, cell_list *cells);

bool mh_is_comment(const char *line);
/* Whether the cell holds a whole number that fits 32 bits. */
bool mh_read_count(struct cell cell, uint64_t *count);
