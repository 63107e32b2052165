/* columns.h: an edge list whose heading names its columns, in any order and among others. */
#pragma once

#include "workloads/louvain/lines.h"

enum column_role { COLUMN_FROM, COLUMN_TO, COLUMN_WEIGHT, COLUMN_ROLES };

struct columns {
    char delimiter;                /* a blank stands for any run of blanks */
    unsigned places[COLUMN_ROLES]; /* from 1; 0 if the heading names no such column */
};

/* False unless the heading names both ends of an edge, and says more than FROM TO [WEIGHT]. */
bool find_columns(struct line heading, struct columns *columns);
/* The entry of one line. The weight is 1 without a column for it, or if it is `ignored`. */
bool read_columns(const struct columns *columns, struct line line, bool ignored,
                  struct entry *entry, struct umt_error *err);
