/* Matrix Market. */
#include <inttypes.h>
#include <strings.h>

#include "workloads/louvain/formats.h"

#define MTX_BANNER "%%MatrixMarket"

/* entry = ROW COLUMN [VALUE] */
static bool parse_mtx_entry(const void *reading, struct line line, uint64_t index,
                            entry_list *entries, struct umt_error *err)
{
    struct entry entry;
    (void)index;
    return is_blank(line) || (take_vertex(reading, &line, &entry.from, err) &&
                              take_vertex(reading, &line, &entry.to, err) &&
                              finish_entry(reading, line, entry, entries, err));
}

static bool accept_word(struct line *line, const char *word)
{
    size_t length = strlen(word);
    if (!has_field(line) || (size_t)(line->end - line->at) < length ||
        strncasecmp(line->at, word, length) != 0)
        return false;
    line->at += length;
    return true;
}

static bool accept_banner(struct line *text, struct line *line)
{
    *line = *text;
    while (take_line(text, line) && !has_field(line))
        ;
    return accept_word(line, MTX_BANNER) || accept_word(line, &MTX_BANNER[1]);
}

bool has_mtx_banner(struct line text)
{
    struct line line;
    return accept_banner(&text, &line);
}

/* banner = "%%MatrixMarket matrix coordinate" FIELD SYMMETRY */
static bool read_banner(struct line *text, struct reading *reading, struct umt_error *err)
{
    struct line line;
    bool good = accept_banner(text, &line) && accept_word(&line, "matrix") &&
                accept_word(&line, "coordinate");
    reading->has_weights =
        accept_word(&line, "real") || accept_word(&line, "double") || accept_word(&line, "integer");
    good = good && (reading->has_weights || accept_word(&line, "pattern")) &&
           (accept_word(&line, "general") || accept_word(&line, "symmetric"));
    return good || fail_at(err, line.number,
                           "the header of a graph in Matrix Market must be '%s matrix coordinate "
                           "real|integer|pattern general|symmetric'",
                           MTX_BANNER);
}

bool read_mtx(struct line text, struct reading *reading, struct umt_error *err)
{
    struct line header;
    uint64_t columns;
    if (!read_banner(&text, reading, err) || !take_header(&text, &header, reading, err) ||
        !take_count(&header, "the header's column count", &columns, err) ||
        !take_count(&header, "the header's entry count", &reading->promised, err))
        return false;
    if (columns != reading->vertices)
        return fail_at(err, header.number,
                       "the header says %" PRIu64 " by %" PRIu64 ", but a graph's matrix is square",
                       reading->vertices, columns);
    if (!check_size(reading, err) ||
        !parse_lines(text, parse_mtx_entry, reading, &reading->parsed, err))
        return false;
    return reading->parsed.count == reading->promised ||
           fail_count(reading, reading->parsed.count, "entries", err);
}

static void write_entry(uint32_t row, uint32_t column, double weight, bool weighted, FILE *out)
{
    if (weighted)
        fprintf(out, "%" PRIu32 " %" PRIu32 " %.17g\n", row + 1, column + 1, weight);
    else
        fprintf(out, "%" PRIu32 " %" PRIu32 "\n", row + 1, column + 1);
}

void graph_write_mtx(const struct graph *graph, FILE *out)
{
    bool weighted = graph->weights;
    fprintf(out, "%%%%MatrixMarket matrix coordinate %s symmetric\n",
            weighted ? "real" : "pattern");
    fprintf(out, "%" PRIu32 " %" PRIu32 " %" PRIu64 "\n", graph->vertices, graph->vertices,
            graph_arcs(graph) / 2 + graph_count_loops(graph));
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        for (uint64_t arc = graph->offsets[vertex]; arc < graph->offsets[vertex + 1]; arc++)
            if (graph->targets[arc] < vertex)
                write_entry(vertex, graph->targets[arc], graph_weight(graph, arc), weighted, out);
        if (graph_loop(graph, vertex) > 0)
            write_entry(vertex, vertex, graph_loop(graph, vertex), weighted, out);
    }
}
