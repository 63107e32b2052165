/* Finds a file's format, and builds the graph from what its reader gives. */
#include <inttypes.h>
#include <strings.h>

#include "support/input.h"
#include "workloads/common/names.h"
#include "workloads/louvain/formats.h"

#define MOST_TEXT_BYTES (256 * UMT_GIB)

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
    umt_name_list_free(reading.names);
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

/* The name of a format that is not read, and might pass for an edge list; or NULL. */
static const char *foreign_format(const char *path, struct line text)
{
    static const struct {
        const char *name, *suffix, *opening;
    } formats[] = {
        {"GraphML or GEXF", NULL, "<?xml "},
        {"GML", ".gml", "graph ["},
        {"Pajek", NULL, "*vertices "},
        {"DOT", ".dot", "graph {"},
        {"JSON", ".json", "{\""},
        {"DIMACS", ".dimacs", "p edge "},
        {"DIMACS", NULL, "p sp "},
        {"LGL", ".lgl", NULL},
        {"an adjacency list", ".adjlist", NULL},
    };
    struct line line = text;
    while (take_content(&text, &line) && !strncmp(line.at, "c ", 2))
        continue; /* a comment of DIMACS */
    for (size_t i = 0; i < UMT_COUNT(formats); i++) {
        const char *suffix = formats[i].suffix, *opening = formats[i].opening;
        if ((suffix && has_suffix(path, suffix)) ||
            (opening && !strncasecmp(line.at, opening, strlen(opening))))
            return formats[i].name;
    }
    return NULL;
}

static bool read_any_format(const char *path, struct line text, struct read_options options,
                            struct graph *graph, struct umt_error *err)
{
    if (has_mtx_banner(text) || has_suffix(path, ".mtx"))
        return read_as(FORMAT_MTX, path, text, options, graph, err);
    if (has_suffix(path, ".graph") || has_suffix(path, ".metis"))
        return read_as(FORMAT_METIS, path, text, options, graph, err) ||
               umt_fail(err, "%s (read as METIS for its name; --format overrules that)",
                        err->message);
    const char *foreign = foreign_format(path, text);
    if (foreign)
        return umt_fail(err,
                        "it seems to be %s, which is not read; save the graph as an edge list, or "
                        "give --format edges if it is one",
                        foreign);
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
        struct line text = {whole.chars, whole.chars + whole.length, 1};
        good = (options.format == FORMAT_AUTO
                    ? read_any_format(path, text, options, graph, err)
                    : read_as(options.format, path, text, options, graph, err)) ||
               umt_fail(err, "%s: %s", path, err->message);
    }
    umt_text_free(&whole);
    return good;
}
