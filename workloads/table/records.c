#include "workloads/table/records.h"

#include <ctype.h>
#include <inttypes.h>

#define DELIMITERS "\t;|, " /* in the order of trial: those that cells hold least often first */

/* Returns NULL if a quoted cell never ends. A quote within a cell, as in 5" disk, opens nothing. */
static const char *end_of_record(const char *start, uint64_t *line)
{
    bool in_quotes = false;
    for (const char *at = start;; at++) {
        at += strcspn(at, "\"\n");
        if (!*at)
            return in_quotes ? NULL : at;
        if (*at == '\n' && !in_quotes)
            return at;
        if (*at == '\n')
            ++*line;
        else if (in_quotes && at[1] == '"')
            at++;
        else
            in_quotes = !in_quotes && (at == start || strchr(DELIMITERS, at[-1]));
    }
}

/* GEO's series matrices mark theirs with '!'. A spreadsheet's errors, such as #N/A, #REF! and
 * #DIV/0!, are cells. */
static bool is_comment(const char *start)
{
    size_t word = strcspn(start, DELIMITERS "\n");
    bool is_error = word > 3 && isupper((unsigned char)start[1]) &&
                    (!strncmp(start, "#N/A", 4) || strchr("!?", start[word - 1]));
    return (*start == '#' && !is_error) || *start == '!';
}

/* Or only a rule under the header, or the fence of a table pasted from Markdown. */
static bool is_empty(struct record record)
{
    return strspn(record.chars, DELIMITERS "\"-:") >= record.length ||
           !strncmp(record.chars, "```", 3);
}

/* The number of sampled rows that the delimiter cuts into cells, of which one is a value. */
static size_t count_rows_cut(const struct records *records)
{
    cell_list cells = {0};
    size_t count = 0;
    for (size_t row = records_first_sample(records); row < records->rows.count; row++) {
        records_split(records, row, &cells);
        size_t filled = 0, values = 0;
        for (size_t i = 0; i < cells.count && (filled < 2 || !values); i++) {
            filled += cells.items[i].length > 0;
            values += cell_kind(cells.items[i]) == CELL_VALUE;
        }
        count += filled >= 2 && values;
    }
    umt_vec_free(&cells);
    return count;
}

/* The first that does about as well as any: commas cut "1,5;2,5" too. */
static char find_delimiter(struct records records)
{
    size_t cut[sizeof DELIMITERS - 1], most = 0, chosen = 0;
    for (size_t i = 0; DELIMITERS[i]; i++) {
        records.delimiter = DELIMITERS[i];
        cut[i] = count_rows_cut(&records);
        most = cut[i] > most ? cut[i] : most;
    }
    if (!most)
        return ',';
    while (chosen + 1 < sizeof cut / sizeof *cut && 2 * cut[chosen] <= most)
        chosen++;
    return DELIMITERS[chosen];
}

bool records_find(const char *text, struct records *records, struct umt_error *err)
{
    for (uint64_t line = 1; *text; line++) {
        struct record record = {.chars = text + is_comment(text), .line = line};
        const char *end = record.chars > text ? strchrnul(text, '\n') : end_of_record(text, &line);
        if (!end)
            return umt_fail(err, "line %" PRIu64 " opens a quote that never ends; close it",
                            record.line);
        record.length = end - record.chars;
        if (record.chars > text)
            umt_vec_push(&records->comments, record);
        else if (!is_empty(record))
            umt_vec_push(&records->rows, record);
        text = end + (*end == '\n');
    }
    records->delimiter = find_delimiter(*records);
    return true;
}

void records_free(struct records *records)
{
    umt_vec_free(&records->rows);
    umt_vec_free(&records->comments);
}
