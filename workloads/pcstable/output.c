#include "workloads/pcstable/output.h"

#include "support/map.h"
#include "workloads/common/messages.h"
#include "workloads/common/names.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static const char *const direction_names[] = {
    [PC_UNDIRECTED] = "undirected", [PC_FORWARD] = "directed", [PC_CONFLICT] = "conflict"};

void pc_names_make_distinct(struct umt_table *table)
{
    struct umt_names taken = {0};
    struct umt_listing changed = {0};
    for (size_t variable = 0; variable < table->columns; variable++) {
        char **name = &table->names[variable];
        *name = *name ? *name : umt_format("%zu", variable);
        while (umt_names_intern(&taken, *name) < variable) {
            char *longer = umt_format("%s#%zu", *name, variable);
            free(*name);
            umt_list(&changed, "%.60s", *name = longer);
        }
    }
    char *names = umt_listing_take(&changed);
    if (*names)
        umt_warn("a name that repeats gets its variable's number: %s", names);
    free(names);
    umt_names_free(&taken);
}

static void write_variable(FILE *out, const struct pc_results *results, uint32_t variable, char end)
{
    if (results->by_name)
        umt_print_name(results->table->names[variable], out);
    else
        fprintf(out, "%u", variable);
    fputc(end, out);
}

static void write_pair(FILE *out, const struct pc_results *results, uint32_t i, uint32_t j,
                       char end)
{
    write_variable(out, results, i, '\t');
    write_variable(out, results, j, end);
}

void pc_write_edges(FILE *out, const struct pc_results *results)
{
    const struct pc_band *pairs = &results->skeleton->pairs;
    for (uint32_t i = 0; i < pairs->variables; i++)
        pc_each_edge (j, pairs, i) {
            write_pair(out, results, i, j, '\n');
        }
}

void pc_write_strengths(FILE *out, const struct pc_results *results)
{
    const struct pc_graph *graph = results->graph;
    for (uint32_t i = 0; i < graph->variables; i++)
        pc_each_arc (arc, graph, i) {
            if (graph->neighbours[arc] < i)
                continue;
            write_pair(out, results, i, graph->neighbours[arc], '\t');
            fprintf(out, "%.4g\n", results->strengths[arc]);
        }
}

void pc_write_separations(FILE *out, const struct pc_results *results)
{
    const struct pc_skeleton *skeleton = results->skeleton;
    char between = results->by_name ? '\t' : ' '; /* a name may hold blanks */
    for (uint32_t i = 0; i < skeleton->pairs.variables; i++)
        for (uint32_t j = i + 1; j < skeleton->pairs.variables; j++) {
            struct pc_separation set = pc_skeleton_separation(skeleton, i, j);
            if (!set.size)
                continue;
            write_pair(out, results, i, j, '\t');
            fprintf(out, "%.4g\t", set.p_value);
            for (uint32_t a = 0; a < set.size; a++)
                write_variable(out, results, set.members[a], a + 1 < set.size ? between : '\n');
        }
}

void pc_write_cpdag(FILE *out, const struct pc_results *results)
{
    const struct pc_graph *graph = results->graph;
    for (uint32_t from = 0; from < graph->variables; from++)
        pc_each_arc (arc, graph, from) {
            enum pc_direction direction = results->directions[arc];
            uint32_t to = graph->neighbours[arc];
            if (direction == PC_BACKWARD || (direction != PC_FORWARD && to < from))
                continue;
            write_pair(out, results, from, to, '\t');
            fprintf(out, "%s\n", direction_names[direction]);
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

void pc_write_graphml(FILE *out, const struct pc_results *results)
{
    const struct pc_graph *graph = results->graph;
    char *const *names = results->table->names;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n"
          "  <key id=\"name\" for=\"node\" attr.name=\"name\" attr.type=\"string\"/>\n"
          "  <key id=\"kind\" for=\"edge\" attr.name=\"kind\" attr.type=\"string\"/>\n"
          "  <key id=\"p\" for=\"edge\" attr.name=\"p_value\" attr.type=\"double\"/>\n"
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
            if (results->directions[arc] == PC_BACKWARD)
                continue;
            fprintf(out, "    <edge source=\"n%u\" target=\"n%u\"><data key=\"kind\">%s</data>",
                    from, graph->neighbours[arc], direction_names[results->directions[arc]]);
            if (results->strengths)
                fprintf(out, "<data key=\"p\">%.4g</data>", results->strengths[arc]);
            fputs("</edge>\n", out);
        }
    fputs("  </graph>\n</graphml>\n", out);
}

static void write_csv_name(FILE *out, const char *name, char end)
{
    fputs(strchr("=+-@", *name) ? "\"'" : "\"", out);
    for (; *name; name++)
        fprintf(out, *name == '"' ? "\"%c" : "%c", *name);
    fprintf(out, "\"%c", end);
}

void pc_write_observations(FILE *out, const struct pc_results *results)
{
    const struct umt_table *table = results->table;
    for (size_t i = 0; results->by_name && i < table->columns; i++)
        write_csv_name(out, table->names[i], i + 1 < table->columns ? ',' : '\n');
    for (size_t i = 0; i < table->rows * table->columns; i++)
        fprintf(out, "%.17g%c", table->values[i], (i + 1) % table->columns ? ',' : '\n');
}
