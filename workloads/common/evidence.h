/* evidence.h: find in which of two ways a file writes its cells.
 *
 * 1,500 has two values by the decimal mark, and 3/4/2024 by the order of day and month. One cell
 * that reads only one way decides for all. */
#pragma once

#include "workloads/common/reading.h"

enum umt_decimal { UMT_DECIMAL_AUTO, UMT_DECIMAL_POINT, UMT_DECIMAL_COMMA };

/* A row for a program's table of options. */
/* clang-format off */
#define UMT_DECIMAL_SETTING(target) \
    {"decimal", "auto|point|comma", "the decimal mark (auto)", .choice = &(target)}
/* clang-format on */

typedef bool umt_cell_reader(struct cell cell, bool other_way, double *value);

/* It starts zeroed. */
struct umt_evidence {
    bool decided, other_way;
    struct cell doubtful; /* until then, a cell that has two values, if its length is not 0 */
    uint64_t line;        /* of that cell */
};

void umt_evidence_add(struct umt_evidence *evidence, umt_cell_reader *read, struct cell cell,
                      uint64_t line);

bool umt_read_number(struct cell cell, bool with_comma, double *value);
/* From the evidence of umt_read_number. Fails if the file leaves it in doubt. */
bool umt_decimal_mark(struct umt_evidence evidence, char delimiter, char *mark,
                      struct umt_error *err);
