#include "support/columns.h"

#include <inttypes.h>
#include <stdarg.h>

#include "support/numbers.h"
#include "support/size.h"
#include "support/text.h"

/* A longer cell pushes the rest of its own row aside, and no other. */
#define WIDEST_COLUMN 60

struct umt_columns_cell {
    char *text;
    size_t column, width;
    bool right;
};

/* Returns how many characters the text has. */
static size_t make_printable(char *text)
{
    size_t characters = 0;
    for (size_t length; *text; text += length, characters++) {
        const unsigned char *bytes = (const unsigned char *)text;
        length = umt_utf8_length(text);
        if (!length || bytes[0] < ' ' || bytes[0] == 0x7f ||
            (bytes[0] == 0xc2 && bytes[1] < 0xa0)) {
            *text = '?';
            length = 1;
        }
    }
    return characters;
}

static void add_cell(struct umt_columns *table, const char *text, bool right)
{
    struct umt_columns_cell cell = {umt_strdup(text), table->next_column++, 0, right};
    cell.width = make_printable(cell.text);
    umt_vec_push(&table->cells, cell);
    if (cell.column == table->widths.count)
        umt_vec_push(&table->widths, 0);
    size_t *width = &table->widths.items[cell.column];
    *width = UMT_MAX(*width, UMT_MIN(cell.width, WIDEST_COLUMN));
}

void umt_columns_left(struct umt_columns *table, const char *text)
{
    add_cell(table, text, false);
}

void umt_columns_right(struct umt_columns *table, const char *text)
{
    add_cell(table, text, true);
}

void umt_columns_size(struct umt_columns *table, uint64_t bytes)
{
    add_cell(table, umt_size_label(bytes).text, true);
}

void umt_columns_count(struct umt_columns *table, uint64_t count)
{
    char digits[32], grouped[32], *to = grouped;
    int left = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (const char *digit = digits; left; digit++) {
        *to++ = *digit;
        if (--left && left % 3 == 0)
            *to++ = ',';
    }
    *to = '\0';
    add_cell(table, grouped, true);
}

void umt_columns_next_row(struct umt_columns *table)
{
    table->next_column = 0;
}

void umt_columns_print(struct umt_columns *table, FILE *out)
{
    size_t blanks = 0; /* owed, and dropped at the end of a row */
    umt_vec_each (cell, &table->cells) {
        size_t width = table->widths.items[cell->column];
        size_t padding = width - UMT_MIN(width, cell->width);
        blanks += cell->right ? padding : 0;
        if (*cell->text) {
            fprintf(out, "%*s%s", (int)blanks, "", cell->text);
            blanks = 0;
        }
        blanks += 2 + (cell->right ? 0 : padding);
        if (cell == &table->cells.items[table->cells.count - 1] || cell[1].column == 0) {
            fputc('\n', out);
            blanks = 0;
        }
        free(cell->text);
    }
    umt_vec_free(&table->cells);
    umt_vec_free(&table->widths);
    table->next_column = 0;
}

void umt_print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line;
    if (vasprintf(&line, format, arguments) >= 0) {
        make_printable(line);
        fprintf(out, "%s\n", line);
        free(line);
    }
    va_end(arguments);
}
