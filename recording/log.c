#include "recording/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "support/numbers.h"
#include "support/size.h"
#include "workloads/common/input.h"
#include "workloads/table/cells.h"

#define LINE_MAX_BYTES UMT_MIB
#define TITLE_MAX_LINES 100
#define EXACT_DOUBLE_LIMIT 0x1p53

enum column { OP, OBJECT, OFFSET, BYTES, GROUP, COLUMNS };
static const char *const column_names[] = {"op", "object", "offset", "bytes", "group"};
static const char *const op_names[] = {"read",      "write", "atomic", "cpu-read",
                                       "cpu-write", "alloc", "free",   "launch"};

struct umt_log {
    char *path;
    struct umt_input *input;
    struct umt_line line;
    cell_list cells;
    char delimiter;         /* 0 until the header is found */
    size_t places[COLUMNS]; /* SIZE_MAX: no such column */
    size_t width;           /* of the header */
    unsigned titles;
    char *texts[COLUMNS];
};

struct umt_log *umt_log_open(const char *path, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, err);
    if (!input)
        return NULL;
    struct umt_log *log = umt_calloc(1, sizeof *log);
    log->path = umt_strdup(path);
    log->input = input;
    return log;
}

bool umt_log_blame(const struct umt_log *log, struct umt_error *err)
{
    return err &&
           umt_fail(err, "%s, line %" PRIu64 ": %s", log->path, log->line.number, err->message);
}

double umt_log_share_read(const struct umt_log *log)
{
    return umt_input_share_read(log->input);
}

/* The index of the word that the cell spells, in any case, or `count`. */
static size_t find_word(struct cell cell, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && !cell_is_among(cell, (const char *const[]){words[i], NULL}))
        i++;
    return i;
}

static bool adopt_header(struct umt_log *log)
{
    for (enum column column = 0; column < COLUMNS; column++)
        log->places[column] = SIZE_MAX;
    for (size_t place = log->cells.count; place-- > 0;) {
        size_t column = find_word(log->cells.items[place], column_names, COLUMNS);
        if (column < COLUMNS)
            log->places[column] = place;
    }
    log->width = log->cells.count;
    for (enum column column = 0; column < GROUP; column++)
        if (log->places[column] == SIZE_MAX)
            return false;
    return true;
}

/* A log without a header can begin in no other way. */
static bool adopt_usual_order(struct umt_log *log)
{
    for (enum column column = 0; column < COLUMNS; column++)
        log->places[column] = column;
    log->width = COLUMNS;
    return !log->titles && log->cells.count > BYTES &&
           cell_is_among(log->cells.items[OP], (const char *const[]){"alloc", "launch", NULL});
}

/* Returns whether the line is a row already. */
static bool seek_header(struct umt_log *log)
{
    const char *unmarked = log->line.chars + strspn(log->line.chars, "# ");
    for (const char *delimiter = ",;\t| "; *delimiter; delimiter++) {
        log->delimiter = *delimiter;
        cells_split(unmarked, strlen(unmarked), *delimiter, &log->cells);
        if (adopt_header(log))
            return false;
        cells_split(log->line.chars, log->line.length, *delimiter, &log->cells);
        if (adopt_usual_order(log))
            return true;
    }
    log->delimiter = 0;
    log->titles += *unmarked && log->line.chars[0] != '#';
    return false;
}

static struct cell cell_at(const struct umt_log *log, enum column column)
{
    size_t place = log->places[column];
    return place < log->cells.count ? log->cells.items[place] : (struct cell){.chars = ""};
}

/* Neither empty, nor a comment, nor the header again. */
static bool holds_row(struct umt_log *log)
{
    cells_split(log->line.chars, log->line.length, log->delimiter, &log->cells);
    bool filled = false;
    umt_vec_each (cell, &log->cells)
        filled |= cell->length > 0;
    bool has_op = find_word(cell_at(log, OP), op_names, UMT_COUNT(op_names)) < UMT_COUNT(op_names);
    return has_op || (filled && log->line.chars[strspn(log->line.chars, " \t\"")] != '#' &&
                      find_word(cell_at(log, OP), column_names, COLUMNS) != OP);
}

static const char *text_at(struct umt_log *log, enum column column)
{
    free(log->texts[column]);
    log->texts[column] = cell_name(cell_at(log, column));
    return log->texts[column] ? log->texts[column] : "";
}

/* A spreadsheet shows 268435456 as 2.68E+08, and may save what it shows. */
static bool looks_rounded(const char *text, double value)
{
    size_t mantissa = strcspn(text, "eE");
    return text[mantissa] && strcspn(text, ".,") < mantissa &&
           value >= pow(10, (double)mantissa - 1);
}

static bool read_whole(struct cell cell, char decimal_mark, double *value)
{
    return cell_read(cell, decimal_mark, value) == CELL_VALUE && *value >= 0 &&
           *value < EXACT_DOUBLE_LIMIT && *value == floor(*value);
}

/* 1,048,576 or 1.048.576, 4096.0, 1e6: whichever decimal mark makes it a whole number. */
static bool parse_spelt_out(const struct umt_log *log, struct cell cell, const char *text,
                            uint64_t *number, struct umt_error *err)
{
    double by_point, by_comma;
    bool point = read_whole(cell, '.', &by_point), comma = read_whole(cell, ',', &by_comma);
    if (strpbrk(text, "eE")) { /* before an exponent, no mark parts thousands */
        point &= !strchr(text, ',');
        comma &= !strchr(text, '.');
    }
    if ((!point && !comma) || strpbrk(text, "-/"))
        return umt_fail(err, "'%.40s' is not a whole number from 0 up; write bytes, as in 4096",
                        text);
    if (point && comma && by_point != by_comma && (log->delimiter != ',' || strchr(text, '.')))
        return umt_fail(err, "'%.40s' may mean %.0f or %.0f; write digits alone", text, by_point,
                        by_comma);
    if (looks_rounded(text, point ? by_point : by_comma))
        return umt_fail(err, "'%.40s' seems rounded; save the column with all its digits", text);
    *number = (uint64_t)(point ? by_point : by_comma);
    return true;
}

static bool parse_number(struct umt_log *log, enum column column, uint64_t *number,
                         struct umt_error *err)
{
    const char *text = text_at(log, column);
    size_t length = strlen(text);
    if (!length)
        return umt_fail(err, "the row has no %s; give a number, as in read,a,0,4096",
                        column_names[column]);
    if (!strncasecmp(text, "0x", 2) && length > 2 && length <= 18 &&
        strspn(text + 2, "0123456789abcdefABCDEF") == length - 2) {
        *number = strtoull(text, NULL, 16);
        return true;
    }
    bool has_unit = isalpha((unsigned char)text[length - 1]);
    if (umt_count_parse(text, number, NULL) || (has_unit && umt_size_parse(text, number, NULL)))
        return true;
    return parse_spelt_out(log, cell_at(log, column), text, number, err);
}

static bool is_missing(struct cell cell)
{
    return cell_kind(cell) == CELL_EMPTY || cell_kind(cell) == CELL_MISSING;
}

/* 1,024 without quotes spills into the next column. */
static bool is_cut_number(struct umt_log *log)
{
    const char *spilt = text_at(log, GROUP);
    return log->delimiter == ',' && log->places[GROUP] == log->places[BYTES] + 1 &&
           cell_at(log, BYTES).length <= 3 && strlen(spilt) == 3 &&
           strspn(spilt, "0123456789") == 3;
}

static bool leaves_quote_open(const struct umt_log *log)
{
    struct cell last = log->cells.items[log->cells.count - 1];
    return !last.quoted && last.length && *last.chars == '"' &&
           !memchr(last.chars + 1, '"', last.length - 1);
}

static bool parse_row(struct umt_log *log, struct umt_log_row *row, struct umt_error *err)
{
    size_t op = find_word(cell_at(log, OP), op_names, UMT_COUNT(op_names));
    if (op == UMT_COUNT(op_names))
        return umt_fail(err,
                        "'%.40s' is no op; use alloc, free, launch, read, write, atomic, cpu-read "
                        "or cpu-write, or begin a comment with #",
                        text_at(log, OP));
    if (leaves_quote_open(log))
        return umt_fail(err, "a quoted cell goes on past the line; keep each row on one line");
    for (size_t place = log->width; place < log->cells.count; place++)
        if (log->cells.items[place].length)
            return umt_fail(err, "the row has more cells than the header; put a name or number "
                                 "that holds the delimiter in double quotes");
    *row = (struct umt_log_row){.op = op, .object = text_at(log, OBJECT), .group = ""};
    if (!*row->object)
        return umt_fail(err, "the row has no name; give one in the column object");
    if (op == UMT_LOG_FREE || op == UMT_LOG_LAUNCH)
        return true;
    if (is_cut_number(log))
        return umt_fail(err, "the digits under group seem to belong to bytes; write numbers "
                             "without commas, or in double quotes");
    if (op != UMT_LOG_ALLOC)
        return parse_number(log, OFFSET, &row->offset, err) &&
               parse_number(log, BYTES, &row->bytes, err);
    if (!is_missing(cell_at(log, GROUP)))
        row->group = text_at(log, GROUP);
    return parse_number(log, BYTES, &row->bytes, err);
}

static int fail_without_header(const struct umt_log *log, struct umt_error *err)
{
    umt_error_set(err, "%s %s; an access log begins with the line op,object,offset,bytes,group",
                  log->path, log->line.number ? "has no header" : "is empty");
    return -1;
}

int umt_log_next(struct umt_log *log, struct umt_log_row *row, struct umt_error *err)
{
    for (;;) {
        int got = umt_input_line(log->input, &log->line, err);
        if (!log->delimiter && (got == 0 || log->titles > TITLE_MAX_LINES))
            return fail_without_header(log, err);
        if (got <= 0)
            return got;
        if (log->line.length > LINE_MAX_BYTES)
            umt_error_set(err, "the line is over the limit of %s; is this an access log?",
                          umt_size_label(LINE_MAX_BYTES).text);
        else if (log->delimiter ? !holds_row(log) : !seek_header(log))
            continue;
        else if (parse_row(log, row, err))
            return 1;
        umt_log_blame(log, err);
        return -1;
    }
}

void umt_log_close(struct umt_log *log)
{
    if (!log)
        return;
    for (enum column column = 0; column < COLUMNS; column++)
        free(log->texts[column]);
    umt_vec_free(&log->cells);
    umt_input_close(log->input);
    free(log->path);
    free(log);
}
