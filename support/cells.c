#include "support/cells.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define LONGEST_NUMBER 400 /* the largest double, printed in full */
#define NO_BREAK_SPACE "\xc2\xa0"

/* What is left of a text. */
struct cursor {
    const char *at, *end;
};

static bool accept(struct cursor *text, const char *word)
{
    size_t length = strlen(word);
    if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0)
        return false;
    text->at += length;
    return true;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool at_delimiter(struct cursor text, char delimiter)
{
    return text.at == text.end || *text.at == delimiter || (delimiter == ' ' && is_blank(*text.at));
}

static void skip_padding(struct cursor *text, char delimiter)
{
    while (text->at < text->end && is_blank(*text->at) && (delimiter != '\t' || *text->at == ' '))
        text->at++;
}

static struct cell trimmed(struct cursor text, bool quoted)
{
    while (accept(&text, " ") || accept(&text, NO_BREAK_SPACE))
        continue;
    for (;;) {
        if (text.at < text.end && is_blank(text.end[-1]))
            text.end--;
        else if (text.end - text.at >= 2 && !memcmp(text.end - 2, NO_BREAK_SPACE, 2))
            text.end -= 2;
        else
            return (struct cell){text.at, text.end - text.at, quoted};
    }
}

/* cell = '"' (other | '""')* '"' | other*. Leaves the cursor at the delimiter. */
static struct cell next_cell(struct cursor *text, char delimiter)
{
    const char *start = text->at;
    if (accept(text, "\"")) {
        while (text->at < text->end && (*text->at != '"' || accept(text, "\"\"")))
            text->at += text->at < text->end && *text->at != '"';
        struct cursor content = {start + 1, text->at};
        bool closed = accept(text, "\"");
        if (delimiter != ' ')
            skip_padding(text, delimiter);
        if (closed && at_delimiter(*text, delimiter))
            return trimmed(content, true);
    }
    while (!at_delimiter(*text, delimiter))
        text->at++;
    return trimmed((struct cursor){start, text->at}, false);
}

void cells_split(const char *chars, size_t length, char delimiter, cell_list *cells)
{
    cells->count = 0;
    for (struct cursor text = {chars, chars + length};; text.at++) {
        skip_padding(&text, delimiter);
        if (delimiter == ' ' && text.at == text.end && cells->count)
            return;
        struct cell cell = next_cell(&text, delimiter);
        umt_vec_push(cells, cell);
        if (text.at == text.end)
            return;
    }
}

void cells_drop_empty_end(cell_list *cells)
{
    while (cells->count && !cells->items[cells->count - 1].length)
        cells->count--;
}

static size_t count_digits(struct cursor text)
{
    size_t count = 0;
    while (text.at + count < text.end && isdigit((unsigned char)text.at[count]))
        count++;
    return count;
}

static size_t copy_digits(struct cursor *text, char **out)
{
    size_t count = count_digits(*text);
    memcpy(*out, text->at, count);
    *out += count;
    text->at += count;
    return count;
}

static void copy_sign(struct cursor *text, char **out)
{
    if (accept(text, "-") || accept(text, "\xe2\x88\x92"))
        *(*out)++ = '-';
    else
        accept(text, "+");
}

static bool accept_thousands_mark(struct cursor *text, char mark)
{
    return accept(text, mark == '.' ? "," : ".") || accept(text, " ") || accept(text, "'") ||
           accept(text, NO_BREAK_SPACE) || accept(text, "\xe2\x80\xaf");
}

/* number = sign? digits (thousands-mark 3-digits)* (mark digits)? ('e' sign? digits)? '%'? */
static bool read_number(struct cursor text, char mark, double *value)
{
    if (text.end - text.at > LONGEST_NUMBER)
        return false;
    char plain[LONGEST_NUMBER + 1], *out = plain;
    copy_sign(&text, &out);
    size_t digits = copy_digits(&text, &out);
    if (digits >= 1 && digits <= 3 && *(out - digits) != '0')
        for (struct cursor rest = text;
             accept_thousands_mark(&rest, mark) && count_digits(rest) == 3; text = rest)
            copy_digits(&rest, &out);
    if (accept(&text, mark == '.' ? "." : ",")) {
        *out++ = '.';
        digits += copy_digits(&text, &out);
    }
    if (accept(&text, "e") || accept(&text, "E")) {
        *out++ = 'e';
        copy_sign(&text, &out);
        if (!copy_digits(&text, &out))
            return false;
    }
    *out = '\0';
    bool percent = accept(&text, "%") || accept(&text, " %") || accept(&text, NO_BREAK_SPACE "%");
    if (!digits || text.at != text.end)
        return false;
    *value = strtod(plain, NULL) / (percent ? 100 : 1);
    return isfinite(*value);
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

bool cell_is_among(struct cell cell, const char *const *words)
{
    for (; *words; words++)
        if ((!cell.length || same_letter(*cell.chars, **words)) && strlen(*words) == cell.length &&
            !strncasecmp(cell.chars, *words, cell.length))
            return true;
    return false;
}

enum cell_kind cell_read(struct cell cell, char mark, double *value)
{
    static const char *const missing[] = {"NA",   "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null",
                                          "None", ".",   "?",    "-",    "\\N", NULL};
    struct cursor text = {cell.chars, cell.chars + cell.length};
    if (read_number(text, mark, value))
        return CELL_VALUE;
    *value = NAN;
    if (!cell.length)
        return CELL_EMPTY;
    return cell_is_among(cell, missing) ? CELL_MISSING : CELL_TEXT;
}

enum cell_kind cell_kind(struct cell cell)
{
    double value;
    enum cell_kind kind = cell_read(cell, '.', &value);
    return kind == CELL_TEXT ? cell_read(cell, ',', &value) : kind;
}

bool cell_spells(struct cell cell, const char *word)
{
    for (size_t i = 0; i < cell.length; i++) {
        char letter = cell.chars[i];
        if (letter == ' ' || letter == '_' || letter == '.' || letter == '-')
            continue;
        word += *word == '_';
        if (!same_letter(letter, *word++))
            return false;
    }
    return *word == '\0';
}

bool cell_spells_any(struct cell cell, const char *const *words)
{
    while (*words && !cell_spells(cell, *words))
        words++;
    return *words != NULL;
}

bool cell_begins_with_error(const char *text)
{
    size_t length = *text == '#' ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    return length >= 3 &&
           (!strncmp(text, "#N/A", 4) || text[length + 1] == '!' || text[length + 1] == '?');
}

bool cell_has_digit(struct cell cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (isdigit((unsigned char)cell.chars[i]))
            return true;
    return false;
}

bool cell_is_whole(struct cell cell)
{
    return cell.length &&
           count_digits((struct cursor){cell.chars, cell.chars + cell.length}) == cell.length;
}

char *cell_name(struct cell cell)
{
    if (!cell.length)
        return NULL;
    char *name = umt_calloc(cell.length + 1, 1), *out = name;
    for (size_t i = 0; i < cell.length; i++) {
        *out++ = iscntrl((unsigned char)cell.chars[i]) ? ' ' : cell.chars[i];
        i += cell.quoted && cell.chars[i] == '"';
    }
    return name;
}
