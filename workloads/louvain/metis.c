/* The graph format of METIS. */
#include <inttypes.h>

#include "workloads/louvain/formats.h"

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

bool read_metis(struct line text, struct reading *reading, struct umt_error *err)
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
