/* The text formats: edge lists, Matrix Market and METIS. */
#include <inttypes.h>
#include <strings.h>

#include "support/input.h"
#include "support/numbers.h"
#include "workloads/louvain/edge_layout.h"
#include "workloads/louvain/files.h"
#include "workloads/louvain/lines.h"

#define MOST_TEXT_BYTES (256 * UMT_GIB)
#define MTX_BANNER "%%MatrixMarket"

/* What the first lines of a file say, and the entries of the rest. */
struct reading {
    const char *path;
    struct read_options options;
    bool has_weights, decimal_comma;
    uint64_t vertices, promised; /* by the header: vertices, and entries or edges */
    uint64_t header_line;
    uint64_t vertex_fields; /* METIS: the sizes and weights of a vertex, before its neighbours */
    bool both_ends;         /* METIS: each edge is listed twice */
    uint64_t *ids;          /* edge lists */
    char **names;           /* edge lists */
    struct parsed parsed;
};

/* Takes the next line that is neither blank nor a comment. */
static bool take_content(struct line *text, struct line *line)
{
    while (take_line(text, line))
        if (count_fields(*line) && !is_comment(*line))
            return true;
    return false;
}

static bool check_size(const struct reading *reading, struct umt_error *err)
{
    return (reading->vertices <= GRAPH_MOST_VERTICES && reading->promised <= GRAPH_MOST_ARCS) ||
           fail_at(err, reading->header_line,
                   "the header is past the limit of %" PRIu64 " vertices and %" PRIu64 " arcs",
                   GRAPH_MOST_VERTICES, GRAPH_MOST_ARCS);
}

static bool fail_count(const struct reading *reading, uint64_t found, const char *what,
                       struct umt_error *err)
{
    return fail_at(err, reading->parsed.last_line,
                   "the file ends after %" PRIu64 " %s, but line %" PRIu64 " promises %" PRIu64
                   "; %s",
                   found, what, reading->header_line, reading->promised,
                   found < reading->promised ? "it is truncated, or that header is wrong"
                                             : "correct that header");
}

/* A vertex of a file that counts them from 1. */
static bool take_vertex(const struct reading *reading, struct line *line, uint64_t *vertex,
                        struct umt_error *err)
{
    if (!take_count(line, "a vertex", vertex, err))
        return false;
    return --*vertex < reading->vertices ||
           fail_at(err, line->number,
                   "there is no vertex %" PRIu64 "; by the header they go from 1 to %" PRIu64,
                   *vertex + 1, reading->vertices);
}

/* The end of an entry: its weight if the file has them, and nothing more. */
static bool finish_entry(const struct reading *reading, struct line line, struct entry entry,
                         entry_list *entries, struct umt_error *err)
{
    entry.weight = 1;
    if (reading->has_weights &&
        !take_weight(&line, reading->options.unweighted, &entry.weight, err))
        return false;
    if (has_field(&line))
        return fail_at(
            err, line.number,
            "more than the %d fields of an edge in this file; does a number hold a comma?",
            2 + reading->has_weights);
    umt_vec_push(entries, entry);
    return true;
}

/* edge = FROM TO [WEIGHT] */
static bool parse_edge(const void *reading, struct line line, uint64_t index, entry_list *entries,
                       struct umt_error *err)
{
    struct entry entry;
    (void)index;
    line.decimal_comma = ((const struct reading *)reading)->decimal_comma;
    return !has_field(&line) ||
           (take_vertex_id(&line, &entry.from, err) && take_vertex_id(&line, &entry.to, err) &&
            finish_entry(reading, line, entry, entries, err));
}

/* SNAP's files open with "# Nodes: 5242 Edges: 28980". */
static void find_snap_header(struct line text, struct reading *reading)
{
    struct line line;
    while (take_line(&text, &line) && (is_comment(line) || !has_field(&line))) {
        const char *nodes = memmem(line.at, line.end - line.at, "Nodes:", 6);
        const char *edges = nodes ? memmem(nodes, line.end - nodes, "Edges:", 6) : NULL;
        struct line rest = {edges ? edges + 6 : line.end, line.end, line.number, false};
        if (take_count(&rest, "", &reading->promised, NULL))
            reading->header_line = line.number;
    }
}

static bool parse_plain_edges(struct line body, struct reading *reading, struct umt_error *err)
{
    struct line rest = body, first = body;
    take_content(&rest, &first);
    /* Where something else sets the first two fields apart, a comma is part of a number. */
    has_field(&first);
    reading->decimal_comma = !comma_follows_field(first);
    return parse_lines(body, parse_edge, reading, &reading->parsed, err);
}

static bool read_edges(struct line text, struct reading *reading, struct umt_error *err)
{
    struct edge_layout layout = {.options = reading->options};
    struct parsed *parsed = &reading->parsed;
    find_snap_header(text, reading);
    bool good = edge_layout_find(text, &layout, err);
    reading->has_weights = layout.has_weights;
    good =
        good &&
        (edge_layout_is_plain(&layout) ? parse_plain_edges(layout.body, reading, err)
                                       : edge_cells_parse(&layout, parsed, &reading->names, err)) &&
        (parsed->count >= reading->promised || fail_count(reading, parsed->count, "edges", err));
    if (good && reading->names) {
        while (reading->names[reading->vertices])
            reading->vertices++;
        umt_check_names(reading->path, reading->names, reading->vertices);
    } else if (good) {
        reading->ids = number_vertices(parsed, &reading->vertices);
    }
    if (good)
        edge_layout_note(reading->path, &layout);
    edge_layout_free(&layout);
    return good;
}

/* entry = ROW COLUMN [VALUE] */
static bool parse_mtx_entry(const void *reading, struct line line, uint64_t index,
                            entry_list *entries, struct umt_error *err)
{
    struct entry entry;
    (void)index;
    return !has_field(&line) || (take_vertex(reading, &line, &entry.from, err) &&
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

static bool take_header(struct line *text, struct line *header, struct reading *reading,
                        struct umt_error *err)
{
    if (!take_content(text, header))
        return fail_at(err, UMT_MAX(text->number - 1, 1), "%s",
                       "the file ends before the header with its sizes; is it truncated?");
    reading->header_line = header->number;
    return take_count(header, "the header's vertex count", &reading->vertices, err);
}

static bool read_mtx(struct line text, struct reading *reading, struct umt_error *err)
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

/* row = [SIZE] [VERTEX_WEIGHT]... (NEIGHBOUR [WEIGHT])... A blank line is a row too. */
static bool parse_metis_row(const void *format, struct line line, uint64_t index,
                            entry_list *entries, struct umt_error *err)
{
    const struct reading *reading = format;
    struct entry entry = {.from = index, .weight = 1};
    if (!has_field(&line))
        return true;
    if (index >= reading->vertices)
        return fail_at(err, line.number, "more rows than the header's %" PRIu64 " vertices",
                       reading->vertices);
    for (uint64_t field = 0; field < reading->vertex_fields; field++)
        if (!take_count(&line, "a vertex's weight", &entry.to, err))
            return false;
    while (has_field(&line)) {
        if (!take_vertex(reading, &line, &entry.to, err) ||
            (reading->has_weights &&
             !take_weight(&line, reading->options.unweighted, &entry.weight, err)))
            return false;
        umt_vec_push(entries, entry);
    }
    return true;
}

/* header = VERTICES EDGES [FORMAT [WEIGHTS_PER_VERTEX]] */
static bool read_metis_header(struct line *text, struct reading *reading, struct umt_error *err)
{
    struct line header;
    uint64_t format = 0, constraints = 1;
    if (!take_header(text, &header, reading, err) ||
        !take_count(&header, "the header's edge count", &reading->promised, err) ||
        (has_field(&header) && !take_count(&header, "the header's format", &format, err)) ||
        (has_field(&header) && !take_count(&header, "the header's ncon", &constraints, err)))
        return false;
    if (format > 111 || format / 10 % 10 > 1 || format % 10 > 1 || has_field(&header))
        return fail_at(err, header.number, "%s",
                       "a METIS header is VERTICES EDGES [FORMAT [NCON]], with up to three digits "
                       "0 or 1 as FORMAT");
    reading->has_weights = format % 10;
    reading->vertex_fields = format / 100 + format / 10 % 10 * constraints;
    return check_size(reading, err);
}

/* Each arc adds its fingerprint to its lower end, and its reverse takes it away again. */
static bool check_both_ends(struct line text, const struct reading *reading, struct umt_error *err)
{
    uint64_t *balance = umt_calloc(reading->vertices, sizeof *balance), vertex = 0;
#pragma omp parallel for
    for (uint64_t i = 0; i < reading->parsed.count; i++) {
        struct entry arc = reading->parsed.entries[i];
        __atomic_fetch_add(&balance[UMT_MIN(arc.from, arc.to)],
                           arc_fingerprint(arc.from, arc.to, arc.weight), __ATOMIC_RELAXED);
    }
    while (vertex < reading->vertices && !balance[vertex])
        vertex++;
    free(balance);
    if (vertex == reading->vertices)
        return true;
    struct line line = text;
    for (uint64_t rows = 0; rows <= vertex && take_line(&text, &line);)
        rows += !is_comment(line);
    return fail_at(err, line.number,
                   "vertex %" PRIu64 " and its neighbours disagree about their edges; METIS lists "
                   "each edge at both ends, with one weight",
                   vertex + 1);
}

static bool read_metis(struct line text, struct reading *reading, struct umt_error *err)
{
    reading->both_ends = true;
    if (!read_metis_header(&text, reading, err) ||
        !parse_lines(text, parse_metis_row, reading, &reading->parsed, err))
        return false;
    uint64_t arcs = reading->parsed.count, loops = 0;
    for (uint64_t i = 0; i < arcs; i++)
        loops += reading->parsed.entries[i].from == reading->parsed.entries[i].to;
    if ((arcs + loops) / 2 != reading->promised)
        return fail_count(reading, (arcs + loops) / 2, "edges", err);
    return check_both_ends(text, reading, err);
}

static size_t fill_from_entries(const void *context, uint64_t batch, struct edge edges[EDGE_BATCH])
{
    const struct reading *reading = context;
    uint64_t end = UMT_MIN((batch + 1) * EDGE_BATCH, reading->parsed.count);
    size_t count = 0;
    for (uint64_t i = batch * EDGE_BATCH; i < end; i++) {
        struct entry entry = reading->parsed.entries[i];
        if (entry.weight > 0 && !(reading->both_ends && entry.from > entry.to))
            edges[count++] = (struct edge){entry.from, entry.to, entry.weight};
    }
    return count;
}

static bool build(struct reading *reading, struct graph *graph, struct umt_error *err)
{
    if (reading->vertices <= GRAPH_MOST_VERTICES) {
        *graph = graph_build(&(struct edge_source){
            fill_from_entries, reading, umt_ceil_div(reading->parsed.count, EDGE_BATCH),
            reading->vertices, reading->has_weights && !reading->options.unweighted});
        graph->first_id = 1;
        graph->ids = reading->ids;
        graph->names = reading->names;
        reading->ids = NULL;
        reading->names = NULL;
        if (graph_arcs(graph) <= GRAPH_MOST_ARCS)
            return true;
        graph_free(graph);
    }
    return umt_fail(err, "the graph is past the limit of %" PRIu64 " vertices and %" PRIu64 " arcs",
                    GRAPH_MOST_VERTICES, GRAPH_MOST_ARCS);
}

static bool read_as(int format, const char *path, struct line text, struct read_options options,
                    struct graph *graph, struct umt_error *err)
{
    static bool (*const readers[])(struct line, struct reading *, struct umt_error *) = {
        [FORMAT_EDGES] = read_edges, [FORMAT_MTX] = read_mtx, [FORMAT_METIS] = read_metis};
    struct reading reading = {.path = path, .options = options};
    bool good = readers[format](text, &reading, err) && build(&reading, graph, err);
    if (good && format != FORMAT_EDGES)
        umt_note(path, "%s, %s weights", format == FORMAT_MTX ? "Matrix Market" : "METIS",
                 reading.has_weights && !options.unweighted ? "with" : "without");
    graph_free_names(reading.names);
    free(reading.parsed.entries);
    free(reading.ids);
    return good;
}

bool has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), wanted = strlen(suffix);
    if (length > 3 && strcasecmp(path + length - 3, ".gz") == 0)
        length -= 3;
    return length >= wanted && strncasecmp(path + length - wanted, suffix, wanted) == 0;
}

static bool read_any_format(const char *path, struct line text, struct read_options options,
                            struct graph *graph, struct umt_error *err)
{
    struct line rest = text, line;
    if (accept_banner(&rest, &line) || has_suffix(path, ".mtx"))
        return read_as(FORMAT_MTX, path, text, options, graph, err);
    if (has_suffix(path, ".graph") || has_suffix(path, ".metis"))
        return read_as(FORMAT_METIS, path, text, options, graph, err) ||
               umt_fail(err, "%s (read as METIS for its name; --format overrules that)",
                        err->message);
    /* METIS has no mark of its own, but its checks are too strict to pass by chance. */
    return read_as(FORMAT_EDGES, path, text, options, graph, err) ||
           read_as(FORMAT_METIS, path, text, options, graph, NULL);
}

bool graph_read(const char *path, struct read_options options, struct graph *graph,
                struct umt_error *err)
{
    if (graph_is_binary(path)) {
        if (!graph_read_binary(path, graph, err))
            return false;
        if (options.unweighted)
            graph_drop_weights(graph);
        return true;
    }
    struct umt_text whole = {0};
    bool good = umt_input_whole(path, options.text.encoding, MOST_TEXT_BYTES, &whole, err);
    if (good) {
        struct line text = {whole.chars, whole.chars + whole.length, 1, false};
        good = (options.format == FORMAT_AUTO
                    ? read_any_format(path, text, options, graph, err)
                    : read_as(options.format, path, text, options, graph, err)) ||
               umt_fail(err, "%s: %s", path, err->message);
    }
    umt_text_free(&whole);
    return good;
}
