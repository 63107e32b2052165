#include "workloads/table/records.h"

#include <inttypes.h>

#include "workloads/table/dates.h"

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

/* GEO's series matrices mark theirs with '!'. With `numbered_rows`, #12 is a cell. */
static bool is_comment(const char *start, bool numbered_rows)
{
    size_t word = strcspn(start, DELIMITERS "\n");
    bool is_number = word > 1 && start[word] != '\n' && strspn(start + 1, "0123456789") == word - 1;
    return (*start == '#' && !cell_begins_with_error(start) && !(numbered_rows && is_number)) ||
           *start == '!';
}

bool records_is_missing(const struct records *records, struct cell cell)
{
    umt_vec_each (word, &records->missing_words)
        if (cells_equal(*word, cell))
            return true;
    return false;
}

enum cell_kind records_kind(const struct records *records, struct cell cell)
{
    static const char *const undetected[] = {"n.d.", "n.d",  "ND",   "n.q.", "n.a.", "BDL",
                                             "BLQ",  "<LOD", "<LOQ", "inf",  "-inf", NULL};
    enum cell_kind kind = records_is_missing(records, cell) ? CELL_MISSING : cell_kind(cell);
    if (kind != CELL_TEXT)
        return kind;
    bool is_bound = strchr("<>", *cell.chars) &&
                    cell_kind((struct cell){cell.chars + 1, cell.length - 1, false}) == CELL_VALUE;
    return is_bound || cell_is_among(cell, undetected) || is_date(cell) ? CELL_VALUE : CELL_TEXT;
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
        struct record record = records->rows.items[row];
        if (is_date((struct cell){record.chars, record.length, false}))
            continue;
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

static bool cut_text(const char *text, bool has_comments, bool numbered_rows,
                     struct records *records, struct umt_error *err)
{
    records->rows.count = records->comments.count = 0;
    for (uint64_t line = 1; *text; line++) {
        struct record record = {.chars = text, .line = line};
        bool comment = has_comments && is_comment(text, numbered_rows);
        const char *end = comment ? strchrnul(text, '\n') : end_of_record(text, &line);
        if (!end)
            return umt_fail(err, "line %" PRIu64 " opens a quote that never ends; close it",
                            record.line);
        record.length = end - text;
        if (comment)
            umt_vec_push(&records->comments, record);
        else if (!is_empty(record))
            umt_vec_push(&records->rows, record);
        text = end + (*end == '\n');
    }
    records->delimiter = find_delimiter(*records);
    return true;
}

/* Among rows that begin with numbers, "#12,..." is a row that was taken out, and no name. */
static bool has_rows_taken_out(const struct records *records)
{
    size_t marked = 0, numeric = 0, named = 0;
    cell_list cells = {0};
    umt_vec_each (row, &records->rows)
        marked += row->chars[0] == '#';
    for (size_t row = records_first_sample(records); marked && row < records->rows.count; row++) {
        records_split(records, row, &cells);
        if (records->rows.items[row].chars[0] != '#')
            ++*(records_kind(records, cells.items[0]) == CELL_VALUE ? &numeric : &named);
    }
    umt_vec_free(&cells);
    return numeric > named;
}

bool records_find(const char *text, const struct umt_table_opts *opts, struct records *records,
                  struct umt_error *err)
{
    int comments = opts->text.comments;
    if (opts->missing)
        cells_split(opts->missing, strlen(opts->missing), ',', &records->missing_words);
    return cut_text(text, comments != UMT_NO, comments == UMT_AUTO, records, err) &&
           (comments != UMT_AUTO || !has_rows_taken_out(records) ||
            cut_text(text, true, false, records, err));
}

void records_free(struct records *records)
{
    umt_vec_free(&records->rows);
    umt_vec_free(&records->comments);
    umt_vec_free(&records->missing_words);
}
