#include "workloads/louvain/formats.h"

#include <inttypes.h>

bool take_content(struct line *text, struct line *line)
{
    while (take_line(text, line))
        if (!is_blank(*line) && !is_comment(*line))
            return true;
    return false;
}

bool check_size(const struct reading *reading, struct umt_error *err)
{
    return (reading->vertices <= GRAPH_MOST_VERTICES && reading->promised <= GRAPH_MOST_ARCS) ||
           fail_at(err, reading->header_line,
                   "the header is past the limit of %" PRIu64 " vertices and %" PRIu64 " arcs",
                   GRAPH_MOST_VERTICES, GRAPH_MOST_ARCS);
}

bool fail_count(const struct reading *reading, uint64_t found, const char *what,
                struct umt_error *err)
{
    return fail_at(err, reading->parsed.last_line,
                   "the file ends after %" PRIu64 " %s, but line %" PRIu64 " promises %" PRIu64
                   "; %s",
                   found, what, reading->header_line, reading->promised,
                   found < reading->promised ? "it is truncated, or that header is wrong"
                                             : "correct that header");
}

bool take_vertex(const struct reading *reading, struct line *line, uint64_t *vertex,
                 struct umt_error *err)
{
    if (!take_count(line, "a vertex", vertex, err))
        return false;
    return --*vertex < reading->vertices ||
           fail_at(err, line->number,
                   "there is no vertex %" PRIu64 "; by the header they go from 1 to %" PRIu64,
                   *vertex + 1, reading->vertices);
}

bool take_header(struct line *text, struct line *header, struct reading *reading,
                 struct umt_error *err)
{
    if (!take_content(text, header))
        return fail_at(err, UMT_MAX(text->number - 1, 1), "%s",
                       "the file ends before the header with its sizes; is it truncated?");
    reading->header_line = header->number;
    return take_count(header, "the header's vertex count", &reading->vertices, err);
}

bool finish_entry(const struct reading *reading, struct line line, struct entry entry,
                  entry_list *entries, struct umt_error *err)
{
    entry.weight = 1;
    if (reading->has_weights &&
        !take_weight(&line, reading->options.unweighted, &entry.weight, err))
        return false;
    umt_vec_push(entries, entry);
    return is_blank(line) ||
           fail_at(err, line.number,
                   "more than the %d fields of an edge in this file; does a number hold a comma?",
                   2 + reading->has_weights);
}
