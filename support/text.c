#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "support/vec.h"

static char *room_for(struct umt_text *text, size_t length)
{
    text->chars = umt_vec_grown(text->chars, &text->capacity, text->length + length + 1, 1);
    return text->chars + text->length;
}

void umt_text_append(struct umt_text *text, const void *chars, size_t length)
{
    char *end = room_for(text, length);
    if (length)
        memcpy(end, chars, length);
    end[length] = '\0';
    text->length += length;
}

static void append_formatted(struct umt_text *text, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *end = room_for(text, 0);
    size_t room = text->capacity - text->length;
    int length = vsnprintf(end, room, format, args);
    if (length > 0 && (size_t)length >= room)
        vsnprintf(room_for(text, (size_t)length), (size_t)length + 1, format, again);
    va_end(again);
    text->length += length > 0 ? (size_t)length : 0;
}

void umt_text_printf(struct umt_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    append_formatted(text, format, args);
    va_end(args);
}

void umt_text_free(struct umt_text *text)
{
    free(text->chars);
    *text = (struct umt_text){0};
}

char *umt_format(const char *format, ...)
{
    struct umt_text text = {0};
    va_list args;
    va_start(args, format);
    append_formatted(&text, format, args);
    va_end(args);
    return text.chars;
}

char *umt_shell_quote(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (*word && !word[strspn(word, plain)])
        return umt_format("%s", word);
    struct umt_text quoted = {0};
    umt_text_append(&quoted, "'", 1);
    for (; *word; word++)
        umt_text_append(&quoted, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    umt_text_append(&quoted, "'", 1);
    return quoted.chars;
}

size_t umt_utf8_length(const char *chars)
{
    const unsigned char *bytes = (const unsigned char *)chars;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    unsigned code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    unsigned least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    return code < least || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : length;
}

bool umt_is_utf8(const char *chars)
{
    while (*chars && umt_utf8_length(chars))
        chars += umt_utf8_length(chars);
    return !*chars;
}
