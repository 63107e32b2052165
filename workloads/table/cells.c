#include "workloads/table/cells.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <time.h>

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

/* number = sign? digits (thousands-mark 3-digits)* (mark digits)? ('e' sign? digits)? */
static bool read_number(struct cursor text, char mark, double *value)
{
    if (text.end - text.at > LONGEST_NUMBER)
        return false;
    char plain[LONGEST_NUMBER + 1], *out = plain;
    copy_sign(&text, &out);
    size_t digits = copy_digits(&text, &out);
    if (digits >= 1 && digits <= 3 && *(out - digits) != '0')
        while (accept_thousands_mark(&text, mark))
            if (copy_digits(&text, &out) != 3)
                return false;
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
    if (!digits || text.at != text.end)
        return false;
    *value = strtod(plain, NULL);
    return isfinite(*value);
}

static bool read_field(struct cursor *text, size_t digits, int most, int *field)
{
    if (count_digits(*text) < digits)
        return false;
    for (*field = 0; digits; digits--)
        *field = 10 * *field + *text->at++ - '0';
    return *field <= most;
}

/* zone = 'Z' | ('+' | '-') hh (':'? mm)? | nothing. Turns the seconds into UTC. */
static bool read_zone(struct cursor *text, double *seconds)
{
    int sign = accept(text, "+") ? 1 : -accept(text, "-"), hours = 0, minutes = 0;
    if (!sign)
        return accept(text, "Z") || text->at == text->end;
    if (!read_field(text, 2, 14, &hours))
        return false;
    if ((accept(text, ":") || text->at < text->end) && !read_field(text, 2, 59, &minutes))
        return false;
    *seconds -= sign * (3600 * hours + 60 * minutes);
    return true;
}

/* time = hh ':' mm (':' ss ('.' digits)?)? zone */
static bool read_time(struct cursor *text, double *seconds)
{
    int hour, minute, second = 0;
    if (!read_field(text, 2, 24, &hour) || !accept(text, ":") ||
        !read_field(text, 2, 59, &minute) ||
        (accept(text, ":") && !read_field(text, 2, 60, &second)))
        return false;
    *seconds = 3600 * hour + 60 * minute + second;
    if (accept(text, ".")) {
        double unit = 1;
        for (int digit; read_field(text, 1, 9, &digit);)
            *seconds += digit * (unit /= 10);
    }
    return read_zone(text, seconds);
}

static double seconds_at(int year, int month, int day)
{
    return (double)timegm(
        &(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day});
}

/* date = yyyy '-' mm ('-' dd (('T' | ' ') time)?)?, or the same with slashes */
static bool read_date(struct cursor text, double *value)
{
    int year, month, day = 1;
    double seconds = 0;
    if (!read_field(&text, 4, 9999, &year) || text.at == text.end)
        return false;
    const char *dash = *text.at == '/' ? "/" : "-";
    if (!accept(&text, dash) || !read_field(&text, 2, 12, &month))
        return false;
    if (accept(&text, dash) &&
        (!read_field(&text, 2, 31, &day) ||
         ((accept(&text, "T") || accept(&text, " ")) && !read_time(&text, &seconds))))
        return false;
    double midnight = seconds_at(year, month, day), new_year = seconds_at(year, 1, 1);
    if (text.at != text.end || !month || !day || midnight >= seconds_at(year, month + 1, 1))
        return false;
    *value = year + (midnight + seconds - new_year) / (seconds_at(year + 1, 1, 1) - new_year);
    return true;
}

bool cell_is_among(struct cell cell, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == cell.length && !strncasecmp(cell.chars, *words, cell.length))
            return true;
    return false;
}

enum cell_kind cell_read(struct cell cell, char mark, double *value)
{
    static const char *const missing[] = {"NA",   "N/A", "#N/A", "<NA>", "NaN", "-NaN", "null",
                                          "None", ".",   "?",    "-",    "\\N", NULL};
    struct cursor text = {cell.chars, cell.chars + cell.length};
    if (read_number(text, mark, value) || read_date(text, value))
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

bool cell_is_date(struct cell cell)
{
    double value;
    return read_date((struct cursor){cell.chars, cell.chars + cell.length}, &value);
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
