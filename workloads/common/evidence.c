#include "workloads/common/evidence.h"

#include <inttypes.h>

static bool has_comma(struct cell cell)
{
    return cell.length && memchr(cell.chars, ',', cell.length);
}

void umt_evidence_add(struct umt_evidence *evidence, umt_cell_reader *read, struct cell cell,
                      uint64_t line)
{
    if (evidence->decided || cell_is_whole(cell))
        return;
    double one, other;
    bool one_way = read(cell, false, &one), other_way = read(cell, true, &other);
    evidence->decided = one_way != other_way;
    evidence->other_way = other_way;
    /* A comma is the graver doubt, as most files have decimal points. */
    if (one_way && other_way && one != other &&
        (!evidence->doubtful.length || (has_comma(cell) && !has_comma(evidence->doubtful)))) {
        evidence->doubtful = cell;
        evidence->line = line;
    }
}

bool umt_read_number(struct cell cell, bool with_comma, double *value)
{
    return cell_read(cell, with_comma ? ',' : '.', value) == CELL_VALUE;
}

/* Without evidence, semicolons suggest decimal commas, and any other delimiter decimal points. */
bool umt_decimal_mark(struct umt_evidence evidence, char delimiter, char *mark,
                      struct umt_error *err)
{
    struct cell cell = evidence.doubtful;
    bool comma = evidence.decided ? evidence.other_way : has_comma(cell);
    *mark = comma ? ',' : '.';
    return evidence.decided || !cell.length || comma == (delimiter == ';') ||
           umt_fail(err,
                    "line %" PRIu64 ": the %s in %.*s may mark decimals or thousands; give "
                    "--decimal comma or --decimal point",
                    evidence.line, comma ? "comma" : "point", (int)cell.length, cell.chars);
}
