#include "recording/import/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "support/cells.h"
#include "support/input.h"
#include "support/numbers.h"
#include "support/size.h"

#define LINE_MAX_BYTES UMT_MIB
#define TITLE_MAX_LINES 100
#define EXACT_DOUBLE_LIMIT 0x1p53
#define COLUMNS UMT_TABLE_MAX_COLUMNS

struct umt_table {
    char *path;
    const struct umt_table_layout *layout;
    struct umt_input *input;
    struct umt_text_line line;
    cell_list cells;
    char delimiter;         /* 0 until the header is found */
    size_t places[COLUMNS]; /* SIZE_MAX: no such column */
    size_t width;           /* of the header */
    unsigned titles;
    char *texts[COLUMNS];
};

struct umt_table *umt_table_open(const char *path, const char *encoding,
                                 const struct umt_table_layout *layout, struct umt_error *err)
{
    struct umt_input *input = umt_input_open(path, encoding, err);
    if (!input)
        return NULL;
    struct umt_table *table = umt_calloc(1, sizeof *table);
    table->path = umt_strdup(path);
    table->layout = layout;
    table->input = input;
    return table;
}

bool umt_table_blame(const struct umt_table *table, struct umt_error *err)
{
    return err &&
           umt_fail(err, "%s, line %" PRIu64 ": %s", table->path, table->line.number, err->message);
}

double umt_table_share_read(const struct umt_table *table)
{
    return umt_input_share_read(table->input);
}

static bool spells(struct cell cell, const char *words)
{
    for (size_t length; words && *words; words += length + (words[length] == '|')) {
        length = strcspn(words, "|");
        if (length == cell.length && !strncasecmp(cell.chars, words, length))
            return true;
    }
    return false;
}

static size_t find_word(struct cell cell, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && !spells(cell, words[i]))
        i++;
    return i;
}

static struct cell cell_at(const struct umt_table *table, size_t column)
{
    size_t place = table->places[column];
    return place < table->cells.count ? table->cells.items[place] : (struct cell){.chars = ""};
}

size_t umt_table_word(const struct umt_table *table, size_t column, const char *const *words,
                      size_t count)
{
    return find_word(cell_at(table, column), words, count);
}

const char *umt_table_text(struct umt_table *table, size_t column)
{
    free(table->texts[column]);
    table->texts[column] = cell_name(cell_at(table, column));
    return table->texts[column] ? table->texts[column] : "";
}

bool umt_table_check_name(struct umt_table *table, size_t column, struct umt_error *err)
{
    return umt_is_utf8(umt_table_text(table, column)) ||
           umt_fail(err, "a name is not UTF-8; give the file's --encoding, such as CP1252");
}

bool umt_table_lacks(const struct umt_table *table, size_t column)
{
    enum cell_kind kind = cell_kind(cell_at(table, column));
    return kind == CELL_EMPTY || kind == CELL_MISSING;
}

static bool adopt_header(struct umt_table *table)
{
    for (size_t column = 0; column < COLUMNS; column++)
        table->places[column] = SIZE_MAX;
    for (size_t place = table->cells.count; place-- > 0;) {
        size_t column = find_word(table->cells.items[place], table->layout->columns, COLUMNS);
        if (column < COLUMNS)
            table->places[column] = place;
    }
    table->width = table->cells.count;
    for (size_t column = 0; column < table->layout->required; column++)
        if (table->places[column] == SIZE_MAX)
            return false;
    return true;
}

static bool adopt_usual_order(struct umt_table *table)
{
    const struct umt_table_layout *layout = table->layout;
    for (size_t column = 0; column < COLUMNS; column++)
        table->places[column] = column < layout->usual ? column : SIZE_MAX;
    table->width = layout->usual;
    return !table->titles && table->cells.count >= layout->required && layout->is_row &&
           layout->is_row(table, true);
}

/* Returns whether the line is a row already. */
static bool seek_header(struct umt_table *table)
{
    const char *unmarked = table->line.chars + strspn(table->line.chars, "# ");
    for (const char *delimiter = ",;\t| "; *delimiter; delimiter++) {
        table->delimiter = *delimiter;
        cells_split(unmarked, strlen(unmarked), *delimiter, &table->cells);
        if (adopt_header(table))
            return false;
        cells_split(table->line.chars, table->line.length, *delimiter, &table->cells);
        if (adopt_usual_order(table))
            return true;
    }
    table->delimiter = 0;
    table->titles += *unmarked && table->line.chars[0] != '#';
    return false;
}

/* Neither empty, nor a comment, nor the header again. */
static bool holds_row(struct umt_table *table)
{
    const struct umt_table_layout *layout = table->layout;
    cells_split(table->line.chars, table->line.length, table->delimiter, &table->cells);
    if (layout->is_row && layout->is_row(table, false))
        return true;
    bool filled = false;
    umt_vec_each (cell, &table->cells)
        filled |= cell->length > 0;
    return filled && table->line.chars[strspn(table->line.chars, " \t\"")] != '#' &&
           !spells(cell_at(table, 0), layout->columns[0]);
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
static bool parse_spelt_out(const struct umt_table *table, struct cell cell, const char *text,
                            uint64_t *number, struct umt_error *err)
{
    double by_point, by_comma;
    bool point = read_whole(cell, '.', &by_point), comma = read_whole(cell, ',', &by_comma);
    if (strpbrk(text, "eE")) { /* before an exponent, no mark parts thousands */
        point &= !strchr(text, ',');
        comma &= !strchr(text, '.');
    }
    if ((!point && !comma) || strpbrk(text, "-%"))
        return umt_fail(err, "'%.40s' is not a whole number from 0 up; write digits, as in 4096",
                        text);
    if (point && comma && by_point != by_comma && (table->delimiter != ',' || strchr(text, '.')))
        return umt_fail(err, "'%.40s' may mean %.0f or %.0f; write digits alone", text, by_point,
                        by_comma);
    if (looks_rounded(text, point ? by_point : by_comma))
        return umt_fail(err, "'%.40s' seems rounded; save the column with all its digits", text);
    *number = (uint64_t)(point ? by_point : by_comma);
    return true;
}

bool umt_table_number(struct umt_table *table, size_t column, uint64_t *number,
                      struct umt_error *err)
{
    const char *text = umt_table_text(table, column);
    size_t length = strlen(text);
    if (!length)
        return umt_fail(err, "the row has no %.*s; give a number, such as 4096",
                        (int)strcspn(table->layout->columns[column], "|"),
                        table->layout->columns[column]);
    if (!strncasecmp(text, "0x", 2) && length > 2 && length <= 18 &&
        strspn(text + 2, "0123456789abcdefABCDEF") == length - 2) {
        *number = strtoull(text, NULL, 16);
        return true;
    }
    bool has_unit = isalpha((unsigned char)text[length - 1]);
    if (umt_count_parse(text, number, NULL) || (has_unit && umt_size_parse(text, number, NULL)))
        return true;
    return parse_spelt_out(table, cell_at(table, column), text, number, err);
}

bool umt_table_spills(struct umt_table *table, size_t column, size_t next)
{
    struct cell spilt = cell_at(table, next);
    return table->delimiter == ',' && table->places[next] == table->places[column] + 1 &&
           cell_at(table, column).length <= 3 && spilt.length == 3 &&
           strspn(spilt.chars, "0123456789") == 3;
}

static bool check_row(const struct umt_table *table, struct umt_error *err)
{
    struct cell last = table->cells.items[table->cells.count - 1];
    if (!last.quoted && last.length && *last.chars == '"' &&
        !memchr(last.chars + 1, '"', last.length - 1))
        return umt_fail(err, "a quoted cell goes on past the line; keep each row on one line");
    for (size_t place = table->width; place < table->cells.count; place++)
        if (table->cells.items[place].length)
            return umt_fail(err, "the row has more cells than the header; put a name or number "
                                 "that holds the delimiter in double quotes");
    return true;
}

int umt_table_next(struct umt_table *table, struct umt_error *err)
{
    for (;;) {
        int got = umt_input_line(table->input, &table->line, err);
        if (!table->delimiter && (got == 0 || table->titles > TITLE_MAX_LINES)) {
            umt_error_set(err, "%s %s; %s", table->path,
                          table->line.number ? "has no header" : "is empty", table->layout->header);
            return -1;
        }
        if (got <= 0)
            return got;
        if (table->line.length > LINE_MAX_BYTES)
            umt_error_set(err, "the line is over the limit of %s; is this an access log?",
                          umt_size_label(LINE_MAX_BYTES).text);
        else if (table->delimiter ? !holds_row(table) : !seek_header(table))
            continue;
        else if (check_row(table, err))
            return 1;
        umt_table_blame(table, err);
        return -1;
    }
}

void umt_table_close(struct umt_table *table)
{
    if (!table)
        return;
    for (size_t column = 0; column < COLUMNS; column++)
        free(table->texts[column]);
    umt_vec_free(&table->cells);
    umt_input_close(table->input);
    free(table->path);
    free(table);
}
