/* lines.h: the lines of a graph's text, parsed in parallel.
 *
 * The text is cut into chunks at line ends. A format gives a function that turns one line into
 * entries. Of several wrong lines, the first is reported. */
#pragma once

#include "support/error.h"
#include "support/vec.h"
#include "workloads/louvain/graph.h"

/* What is left of a line, or of a text. */
struct line {
    const char *at, *end;
    uint64_t number; /* from 1 */
};

/* An edge with the file's own vertex numbers. */
struct entry {
    uint64_t from, to;
    double weight;
};

typedef UMT_VEC(struct entry) entry_list;

/* `index` counts the lines before this one that are not comments. Sees blank lines too. */
typedef bool line_parser(const void *format, struct line line, uint64_t index, entry_list *entries,
                         struct umt_error *err);

struct parsed {
    struct entry *entries; /* in the order of the file; the caller frees them */
    uint64_t count;
    uint64_t lines;     /* those that are not comments */
    uint64_t last_line; /* its number */
};

/* A message begins with the number of the line. */
bool parse_lines(struct line text, line_parser *parser, const void *format, struct parsed *parsed,
                 struct umt_error *err);

/* Turns the entries' ids into vertices from 0, and returns the `count` ids in rising order. */
uint64_t *number_vertices(struct parsed *parsed, uint64_t *count);

/* Takes the next line off the text. False at its end. */
bool take_line(struct line *text, struct line *line);
bool is_comment(struct line line);

static inline bool lines_equal(struct line one, struct line other)
{
    return one.end - one.at == other.end - other.at && !memcmp(one.at, other.at, one.end - one.at);
}

/* Fields are set apart by blanks, commas or semicolons, and may stand in quotes. */
static inline bool is_separator(char c)
{
    return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"';
}

static inline bool has_field(struct line *line)
{
    while (line->at < line->end && is_separator(*line->at))
        line->at++;
    return line->at < line->end;
}

static inline bool is_blank(struct line line)
{
    return !has_field(&line);
}

/* `what` is the field's meaning, for the message. */
bool take_count(struct line *line, const char *what, uint64_t *value, struct umt_error *err);
/* Gives 1 for any number if `ignored`. */
bool take_weight(struct line *line, bool ignored, double *weight, struct umt_error *err);
/* The same for a value, or NaN, that was read from `text`. */
bool check_weight(struct line text, double value, bool ignored, double *weight,
                  struct umt_error *err);

#define fail_at(err, line_number, format, ...) \
    umt_fail(err, "line %llu: " format, (unsigned long long)(line_number), __VA_ARGS__)
