#include "workloads/pcstable/output.h"

#include "support/text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static const char *const direction_names[] = {
    [PC_UNDIRECTED] = "undirected", [PC_FORWARD] = "directed", [PC_CONFLICT] = "conflict"};

void pc_write_edges(FILE *out, const struct pc_skeleton *skeleton)
{
    for (uint32_t i = 0; i < skeleton->pairs.variables; i++)
        pc_each_edge (j, &skeleton->pairs, i) {
            fprintf(out, "%u\t%u\n", i, j);
        }
}

void pc_write_separations(FILE *out, const struct pc_skeleton *skeleton)
{
    for (uint32_t i = 0; i < skeleton->pairs.variables; i++)
        for (uint32_t j = i + 1; j < skeleton->pairs.variables; j++) {
            struct pc_separation set = pc_skeleton_separation(skeleton, i, j);
            if (set.size)
                fprintf(out, "%u\t%u\t%.4g\t", i, j, set.p_value);
            for (uint32_t a = 0; a < set.size; a++)
                fprintf(out, "%u%c", set.members[a], a + 1 < set.size ? ' ' : '\n');
        }
}

void pc_write_cpdag(FILE *out, const struct pc_cpdag *cpdag)
{
    const struct pc_graph *graph = &cpdag->graph;
    for (uint32_t from = 0; from < graph->variables; from++)
        pc_each_arc (arc, graph, from) {
            enum pc_direction direction = cpdag->directions[arc];
            uint32_t to = graph->neighbours[arc];
            if (direction == PC_FORWARD || (direction != PC_BACKWARD && from < to))
                fprintf(out, "%u\t%u\t%s\n", from, to, direction_names[direction]);
        }
}

/* Names hold no control characters. XML also forbids U+FFFE and U+FFFF. */
static void write_xml_text(FILE *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        length = umt_utf8_length(text);
        if (!length || !strncmp(text, "\xef\xbf\xbe", 3) || !strncmp(text, "\xef\xbf\xbf", 3))
            fputs(REPLACEMENT_CHARACTER, out);
        else if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            fwrite(text, 1, length, out);
    }
}

void pc_write_graphml(FILE *out, const struct pc_cpdag *cpdag, char *const *names)
{
    const struct pc_graph *graph = &cpdag->graph;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n"
          "  <key id=\"name\" for=\"node\" attr.name=\"name\" attr.type=\"string\"/>\n"
          "  <key id=\"kind\" for=\"edge\" attr.name=\"kind\" attr.type=\"string\"/>\n"
          "  <graph edgedefault=\"directed\">\n",
          out);
    for (uint32_t variable = 0; variable < graph->variables; variable++) {
        fprintf(out, "    <node id=\"n%u\"><data key=\"name\">", variable);
        if (names[variable])
            write_xml_text(out, names[variable]);
        else
            fprintf(out, "%u", variable);
        fputs("</data></node>\n", out);
    }
    for (uint32_t from = 0; from < graph->variables; from++)
        pc_each_arc (arc, graph, from) {
            if (cpdag->directions[arc] != PC_BACKWARD)
                fprintf(
                    out,
                    "    <edge source=\"n%u\" target=\"n%u\"><data key=\"kind\">%s</data></edge>\n",
                    from, graph->neighbours[arc], direction_names[cpdag->directions[arc]]);
        }
    fputs("  </graph>\n</graphml>\n", out);
}

void pc_write_observations(FILE *out, const struct umt_table *table)
{
    for (size_t i = 0; i < table->rows * table->columns; i++)
        fprintf(out, "%.17g%c", table->values[i], (i + 1) % table->columns ? ',' : '\n');
}
