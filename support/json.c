#include "support/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "support/text.h"

static void write_quoted(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        size_t length = umt_utf8_length(text);
        if (!length)
            fputs("\\ufffd", out);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

static void new_line(const struct umt_json *json)
{
    fprintf(json->out, "\n%*s", (int)(2 * json->depth), "");
}

static void begin_member(struct umt_json *json, const char *key)
{
    if (json->has_member)
        fputc(',', json->out);
    if (json->depth)
        new_line(json);
    if (key) {
        write_quoted(json->out, key);
        fputs(": ", json->out);
    }
    json->has_member = true;
}

static void open_level(struct umt_json *json, const char *key, bool is_array)
{
    begin_member(json, key);
    fputc(is_array ? '[' : '{', json->out);
    json->depth++;
    json->arrays = json->arrays << 1 | is_array;
    json->has_member = false;
}

void umt_json_object(struct umt_json *json, const char *key)
{
    open_level(json, key, false);
}

void umt_json_array(struct umt_json *json, const char *key)
{
    open_level(json, key, true);
}

void umt_json_end(struct umt_json *json)
{
    json->depth--;
    if (json->has_member)
        new_line(json);
    fputc(json->arrays & 1 ? ']' : '}', json->out);
    json->arrays >>= 1;
    json->has_member = json->depth > 0;
    if (!json->depth)
        fputc('\n', json->out);
}

void umt_json_string(struct umt_json *json, const char *key, const char *value)
{
    begin_member(json, key);
    if (value)
        write_quoted(json->out, value);
    else
        fputs("null", json->out);
}

void umt_json_count(struct umt_json *json, const char *key, uint64_t value)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void umt_json_integer(struct umt_json *json, const char *key, int64_t value)
{
    begin_member(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void umt_json_number(struct umt_json *json, const char *key, double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    begin_member(json, key);
    fputs(isfinite(value) ? digits : "null", json->out);
}

void umt_json_bool(struct umt_json *json, const char *key, bool value)
{
    begin_member(json, key);
    fputs(value ? "true" : "false", json->out);
}
