#include "workloads/louvain/lines.h"

#include <math.h>

#include "support/numbers.h"
#include "workloads/common/reading.h"

#define CHUNK_BYTES (256 * UMT_KIB)
#define LONGEST_NUMBER 400
/* Between these, no sum or scale of weights overflows. */
#define LEAST_WEIGHT 1e-290
#define MOST_WEIGHT 1e290

struct chunk {
    struct line text;
    uint64_t first_index, first_entry;
    entry_list entries;
    char *failure;
};

bool take_line(struct line *text, struct line *line)
{
    if (text->at == text->end)
        return false;
    const char *newline = memchr(text->at, '\n', text->end - text->at);
    *line = (struct line){text->at, newline ? newline : text->end, text->number++};
    text->at = newline ? newline + 1 : text->end;
    return true;
}

bool is_comment(struct line line)
{
    return has_field(&line) &&
           ((*line.at == '#' && !cell_begins_with_error(line.at)) || *line.at == '%');
}

static const char *field_end(struct line line)
{
    while (line.at < line.end && !is_separator(*line.at))
        line.at++;
    return line.at;
}

static int quoted_length(struct line line)
{
    return (int)UMT_MIN(field_end(line) - line.at, UMT_QUOTED_CHARS);
}

/* Leaves the line as it is unless its next field is a whole number that fits. */
static bool accept_count(struct line *line, uint64_t *value)
{
    const char *at = line->at;
    uint64_t sum = 0;
    for (; at < line->end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, *at - '0', &sum))
            return false;
    if (at < line->end && !is_separator(*at))
        return false;
    line->at = at;
    *value = sum;
    return true;
}

static bool require_field(struct line *line, const char *what, struct umt_error *err)
{
    return has_field(line) ||
           fail_at(err, line->number, "%s is missing; is the file truncated?", what);
}

/* The number that is the line's next field, or NaN. */
static double parse_real(struct line line)
{
    char field[LONGEST_NUMBER + 1], *end;
    size_t length = field_end(line) - line.at;
    if (length > LONGEST_NUMBER)
        return NAN;
    *(char *)mempcpy(field, line.at, length) = '\0';
    double value = strtod(field, &end);
    return *end ? NAN : value;
}

bool take_count(struct line *line, const char *what, uint64_t *value, struct umt_error *err)
{
    if (!require_field(line, what, err))
        return false;
    if (accept_count(line, value))
        return true;
    /* A table that was saved from an array of floats has 1.0 or 1e+00 for 1. */
    double real = parse_real(*line);
    if (!(real >= 0 && real < 0x1p53 && real == floor(real)))
        return fail_at(err, line->number,
                       "%s must be a whole number from 0 to 2^64 - 1, not '%.*s'", what,
                       quoted_length(*line), line->at);
    *value = (uint64_t)real;
    line->at = field_end(*line);
    return true;
}

bool check_weight(struct line text, double value, bool ignored, double *weight,
                  struct umt_error *err)
{
    const char *fault = NULL;
    if (isnan(value))
        fault = "is not a number; correct it, or leave out the column with --columns";
    else if (!ignored && value < 0)
        fault = "is negative, and modularity is not defined for that; --unweighted ignores weights";
    else if (!ignored && value > MOST_WEIGHT)
        fault = "is above 1e290; scale the weights down";
    *weight = ignored ? 1 : value < LEAST_WEIGHT ? 0 : value;
    return !fault || fail_at(err, text.number, "the weight '%.*s' %s",
                             (int)UMT_MIN(text.end - text.at, UMT_QUOTED_CHARS), text.at, fault);
}

bool take_weight(struct line *line, bool ignored, double *weight, struct umt_error *err)
{
    uint64_t whole;
    if (!require_field(line, "the weight", err))
        return false;
    if (accept_count(line, &whole)) {
        *weight = ignored ? 1 : (double)whole;
        return true;
    }
    struct line field = {line->at, field_end(*line), line->number};
    line->at = field.end;
    return check_weight(field, parse_real(field), ignored, weight, err);
}

/* Cuts the text at line ends, and finds the number and the index of each chunk's first line. One
 * more chunk, an empty one, holds those of the end. */
static struct chunk *cut_into_chunks(struct line text, size_t *count)
{
    struct chunk *chunks = umt_calloc((text.end - text.at) / CHUNK_BYTES + 2, sizeof *chunks);
    for (*count = 0; text.at < text.end; ++*count) {
        const char *start = text.at;
        text.at += UMT_MIN((size_t)(text.end - text.at), CHUNK_BYTES);
        const char *newline = memchr(text.at, '\n', text.end - text.at);
        text.at = newline ? newline + 1 : text.end;
        chunks[*count].text = (struct line){start, text.at, 0};
    }
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < *count; i++) {
        struct line rest = {chunks[i].text.at, chunks[i].text.end, 0}, line;
        uint64_t counted = 0;
        while (take_line(&rest, &line))
            counted += !is_comment(line);
        chunks[i + 1].text.number = rest.number;
        chunks[i + 1].first_index = counted;
    }
    chunks[0].text.number = text.number;
    for (size_t i = 0; i < *count; i++) {
        chunks[i + 1].text.number += chunks[i].text.number;
        chunks[i + 1].first_index += chunks[i].first_index;
    }
    return chunks;
}

static void parse_chunk(struct chunk *chunk, line_parser *parser, const void *format)
{
    struct line text = chunk->text, line;
    struct umt_error err;
    entry_list entries = {0};
    uint64_t index = chunk->first_index;
    while (!chunk->failure && take_line(&text, &line))
        if (!is_comment(line) && !parser(format, line, index++, &entries, &err))
            chunk->failure = umt_strdup(err.message);
    chunk->entries = entries;
}

bool parse_lines(struct line text, line_parser *parser, const void *format, struct parsed *parsed,
                 struct umt_error *err)
{
    size_t count;
    struct chunk *chunks = cut_into_chunks(text, &count), *end = &chunks[count];
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++)
        parse_chunk(&chunks[i], parser, format);

    bool good = true;
    for (size_t i = 0; i < count; i++) {
        chunks[i + 1].first_entry = chunks[i].first_entry + chunks[i].entries.count;
        if (good && chunks[i].failure)
            good = umt_fail(err, "%s", chunks[i].failure);
    }
    *parsed = (struct parsed){umt_calloc(end->first_entry, sizeof *parsed->entries),
                              end->first_entry, end->first_index, end->text.number - 1};
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < count; i++) {
        if (chunks[i].entries.count)
            memcpy(parsed->entries + chunks[i].first_entry, chunks[i].entries.items,
                   chunks[i].entries.count * sizeof *parsed->entries);
        umt_vec_free(&chunks[i].entries);
        free(chunks[i].failure);
    }
    free(chunks);
    return good;
}
