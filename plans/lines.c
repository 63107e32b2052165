#include "plans/lines.h"

#include <ctype.h>

#include "support/decoder.h"

enum { MAX_LINE_BYTES = 1 << 16 };

static const char no_break_space[] = "\xc2\xa0";

static size_t blank_length(const char *at)
{
    return *at == ' ' || *at == '\t' ? 1 : strncmp(at, no_break_space, 2) == 0 ? 2 : 0;
}

static char *skip_blanks(char *at)
{
    while (blank_length(at))
        at += blank_length(at);
    return at;
}

/* Any other backslash is the glob's, and stays. */
static char read_quoted_byte(char **cursor)
{
    char *at = *cursor;
    if (at[0] == '\\' && (at[1] == '"' || at[1] == '\\')) {
        *cursor += 2;
        return at[1];
    }
    if (at[0] == '\\' && at[1] == 'x' && isxdigit((unsigned char)at[2]) &&
        isxdigit((unsigned char)at[3]) && strncmp(at + 2, "00", 2) != 0) {
        *cursor += 4;
        return (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
    }
    return *(*cursor)++;
}

/* Unquotes in place, and leaves the cursor at the next word. */
static bool read_word(char **cursor, struct umt_word *word, struct umt_error *err)
{
    char *at = *cursor, *end = at;
    *word = (struct umt_word){.text = at, .bare_length = strcspn(at, "\" \t")};
    bool quoted = false;
    while (*at && (quoted || !blank_length(at))) {
        if (*at == '"') {
            quoted = !quoted;
            at++;
        } else {
            *end++ = quoted ? read_quoted_byte(&at) : *at++;
        }
    }
    *cursor = skip_blanks(at);
    *end = '\0';
    return !quoted || umt_fail(err, "a quote is not closed");
}

static bool split_line(char *at, struct umt_line *line, struct umt_error *err)
{
    for (at = skip_blanks(at); *at && *at != '#';) {
        struct umt_word word;
        if (!read_word(&at, &word, err))
            return false;
        umt_vec_push(&line->words, word);
    }
    if (*at != '#')
        return true;
    at = skip_blanks(at + 1);
    for (char *end = at + strlen(at); end > at && blank_length(end - 1);)
        *--end = '\0';
    line->comment = *at ? at : NULL;
    return true;
}

static bool read_line(char *chars, umt_line_reader *read, void *context, struct umt_error *err)
{
    if (strlen(chars) > MAX_LINE_BYTES)
        return umt_fail(err, "the line is longer than the limit of 64 KiB");
    struct umt_line line = {0};
    bool ok = split_line(chars, &line, err) && (!line.words.count || read(&line, context, err));
    umt_vec_free(&line.words);
    return ok;
}

bool umt_lines_each(const char *text, size_t length, const char *origin, umt_line_reader *read,
                    void *context, struct umt_error *err)
{
    struct umt_text decoded = {0};
    bool ok = umt_decode_utf8(origin, text, length, &decoded, err);
    char *rest = decoded.chars;
    for (size_t number = 1; ok && rest; number++)
        ok = read_line(strsep(&rest, "\n"), read, context, err) ||
             umt_fail(err, "%s:%zu: %s", origin, number, err->message);
    umt_text_free(&decoded);
    return ok;
}

/* How many bytes from here on must be written in hexadecimal. Reading drops a byte-order mark. */
static size_t escaped_length(const char *at)
{
    size_t mark = strlen(UMT_BYTE_ORDER_MARK);
    return strncmp(at, UMT_BYTE_ORDER_MARK, mark) == 0 ? mark
                                                       : (unsigned char)*at < ' ' || *at == 0x7f;
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++)
        if (escaped_length(at) || blank_length(at) || *at == '"')
            return true;
    return !*word || *word == '#';
}

int umt_word_print(const char *word, bool always_quote, FILE *out)
{
    if (!always_quote && !needs_quotes(word))
        return fprintf(out, "%s", word);
    int columns = fprintf(out, "\"");
    while (*word) {
        size_t escaped = escaped_length(word);
        if (!escaped) {
            columns += fprintf(out, strchr("\"\\", *word) ? "\\%c" : "%c", *word);
            word++;
        }
        for (; escaped; escaped--)
            columns += fprintf(out, "\\x%02x", (unsigned char)*word++);
    }
    return columns + fprintf(out, "\"");
}
