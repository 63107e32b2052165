/* umtune-louvain: the communities of a graph. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/file.h"
#include "support/json.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"
#include "workloads/common/names.h"
#include "workloads/common/workload.h"
#include "workloads/louvain/files.h"
#include "workloads/louvain/generate.h"
#include "workloads/louvain/louvain.h"
#if UMTUNE_CUDA
#include "workloads/common/gpu.h"
#endif

struct options {
    struct read_options read;
    bool no_loops, no_clustering;
    struct louvain_options louvain;
    const char *save, *levels;
    uint64_t repeat;
};

struct report {
    struct louvain_result result;
    double seconds;
};

static struct graph load_graph(const struct umt_workload *work, const struct options *options)
{
    struct graph graph;
    struct umt_error err;
    if (work->generate && !graph_generate(work->generate, &graph, &err))
        umt_wrong_call("%s", err.message);
    if (!work->generate && !graph_read(work->input, options->read, &graph, &err))
        umt_die("%s", err.message);
    if (options->no_loops)
        graph_drop_loops(&graph);
    return graph;
}

/* At once, so that it is kept though the clustering fails. */
static void save_graph(const struct graph *graph, const char *path)
{
    struct umt_output output;
    struct umt_error err;
    if (!umt_output_open(&output, path, &err))
        umt_die("%s", err.message);
    (has_suffix(path, ".mtx") ? graph_write_mtx : graph_write_binary)(graph, output.stream);
    if (!umt_output_commit(&output, &err))
        umt_die("%s", err.message);
}

static struct report cluster(const struct graph *graph, struct louvain_options options,
                             enum umt_device device)
{
#if UMTUNE_CUDA
    engine_maker *make_engine = device == UMT_DEVICE_GPU ? gpu_engine : cpu_engine;
#else
    engine_maker *make_engine = cpu_engine;
    (void)device;
#endif
    double started = umt_monotonic_seconds();
    struct report report = {.result = louvain(graph, options, make_engine)};
    report.seconds = umt_monotonic_seconds() - started;
    return report;
}

static int compare_times(const void *left, const void *right)
{
    const struct report *a = left, *b = right;
    return (a->result.cluster_seconds > b->result.cluster_seconds) -
           (a->result.cluster_seconds < b->result.cluster_seconds);
}

static struct report median_of(uint64_t runs, const struct graph *graph,
                               struct louvain_options options, enum umt_device device)
{
    struct report *reports = umt_calloc(runs, sizeof *reports);
    reports[0] = cluster(graph, options, device);
    struct louvain_result kept = reports[0].result;
    for (uint64_t run = 1; run < runs; run++) {
        reports[run] = cluster(graph, options, device);
        uint32_t *again = reports[run].result.communities;
        if (memcmp(kept.communities, again, graph->vertices * sizeof *again) != 0)
            umt_die("two runs gave different communities; please report this as a bug");
        louvain_result_free(&kept);
        kept = reports[run].result;
    }
    qsort(reports, runs, sizeof *reports, compare_times);
    struct report median = reports[runs / 2];
    median.result.communities = kept.communities;
    memcpy((void *)median.result.hierarchy, (void *)kept.hierarchy, sizeof kept.hierarchy);
    free(reports);
    return median;
}

/* Each line has the vertex, its part in the first `levels` of the hierarchy, and its community. */
static void write_communities(const struct graph *graph, const struct louvain_result *result,
                              unsigned levels, FILE *out)
{
    for (uint32_t vertex = 0; out && vertex < graph->vertices; vertex++) {
        if (graph->names)
            umt_print_name(graph->names[vertex], out);
        else
            fprintf(out, "%" PRIu64, graph_id(graph, vertex));
        for (unsigned level = 0; level < levels; level++)
            fprintf(out, "\t%" PRIu32, result->hierarchy[level][vertex]);
        fprintf(out, "\t%" PRIu32 "\n", result->communities[vertex]);
    }
}

static struct umt_label checksum(const uint32_t *communities, uint32_t vertices)
{
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (uint32_t vertex = 0; vertex < vertices; vertex++)
        sum += umt_mix((uint64_t)(vertex + 1) << 32 | communities[vertex]);
    struct umt_label label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64, sum);
    return label;
}

static void print_levels(struct umt_json *json, const struct louvain_result *result)
{
    umt_json_array(json, "levels");
    for (unsigned i = 0; i < result->level_count; i++) {
        umt_json_object(json, NULL);
        umt_json_count(json, "vertices", result->levels[i].vertices);
        umt_json_count(json, "arcs", result->levels[i].arcs);
        umt_json_count(json, "sweeps", result->levels[i].sweeps);
        umt_json_number(json, "build_seconds", result->levels[i].build_seconds);
        umt_json_number(json, "sweep_seconds", result->levels[i].sweep_seconds);
        umt_json_end(json);
    }
    umt_json_end(json);
}

static void print_report(struct umt_json *json, const struct graph *graph,
                         const struct report *report, enum umt_device device)
{
    const struct louvain_result *result = &report->result;
    umt_json_count(json, "communities", result->count);
    umt_json_number(json, "modularity", result->modularity);
    umt_json_count(json, "passes", result->passes);
    umt_json_string(json, "checksum", checksum(result->communities, graph->vertices).text);
    umt_json_string(json, "device", device == UMT_DEVICE_GPU ? "gpu" : "cpu");
    umt_json_number(json, "seconds", report->seconds);
    umt_json_number(json, "cluster_seconds", result->cluster_seconds);
    umt_json_count(json, "device_peak_bytes", result->device_peak_bytes);
    print_levels(json, result);
}

static void print_json(const struct graph *graph, double read_seconds, const struct report *report,
                       enum umt_device device)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_count(&json, "vertices", graph->vertices);
    umt_json_count(&json, "edges", graph_arcs(graph) / 2);
    umt_json_count(&json, "self_loops", graph_count_loops(graph));
    umt_json_number(&json, "read_seconds", read_seconds);
    umt_notes_json(&json);
    if (report->result.communities)
        print_report(&json, graph, report, device);
    umt_json_end(&json);
}

static void print_summary(const struct graph *graph, const struct report *report)
{
    const struct louvain_result *result = &report->result;
    printf("graph        %" PRIu32 " vertices, %" PRIu64 " edges, %" PRIu64 " self loops\n",
           graph->vertices, graph_arcs(graph) / 2, graph_count_loops(graph));
    if (!result->communities)
        return;
    printf("communities  %" PRIu32 " (checksum %s)\n", result->count,
           checksum(result->communities, graph->vertices).text);
    printf("modularity   %.6f\n", result->modularity);
    printf("time         %s, of which clustering %s\n", umt_duration_label(report->seconds).text,
           umt_duration_label(result->cluster_seconds).text);
}

int main(int argc, char **argv)
{
    struct options options = {.louvain.resolution = 1, .repeat = 1};
    const struct umt_option settings[] = {
        {"resolution", "R", "of the modularity; higher gives smaller communities (1)",
         .number = &options.louvain.resolution, .most = 1e6},
        {"passes", "N",
         "one of Louvain's method, and the rest of Leiden's\n(6, falling to 1 from 4 million "
         "edges)",
         .count = &options.louvain.passes, .least = 1, .most = 1000},
        {"levels", "FILE", "as -o, with a column for each level of nested communities",
         .text = &options.levels},
        {"unweighted", NULL, "give every edge the weight 1", .flag = &options.read.unweighted},
        {"no-self-loops", NULL, "drop edges from a vertex to itself", .flag = &options.no_loops},
        {"format", GRAPH_FORMATS, "of GRAPH; auto goes by its content and name",
         .choice = &options.read.format},
        READ_SETTINGS(options.read),
        {"save", "FILE",
         "also write the graph, in a binary form that is quick to read,\n"
         "or as Matrix Market, numbered from 1, if FILE ends in .mtx",
         .text = &options.save},
        {"no-clustering", NULL, "only check the graph, or --save it; needs no GPU",
         .flag = &options.no_clustering},
        {"repeat", "N", "cluster N times, and report the median run", .count = &options.repeat,
         .least = 1, .most = 1000},
        {0},
    };
    const struct umt_command command = {
        .name = "umtune-louvain",
        .usage = "GRAPH [OPTION]...",
        .about = "Finds connected communities by the Louvain method, the same in every run.\n"
                 "GRAPH is an edge list (SNAP), Matrix Market, METIS or a file from --save.\n"
                 "-o writes a line VERTEX<TAB>COMMUNITY for each vertex.",
        .epilogue = GENERATE_HELP "\nExample:\n"
                                  "  umtune-louvain soc-Slashdot0902.txt.gz -o communities.tsv",
        .options = settings,
        .outputs = {&options.save, &options.levels},
        .operand = "GRAPH",
    };
    struct umt_workload work = umt_workload_parse(&command, argc, argv);
    if (options.no_clustering && (work.output || options.levels))
        umt_wrong_call("-o and --levels write communities, and --no-clustering finds none; --save "
                       "FILE writes the graph");
    if (options.no_clustering)
        work.device = UMT_DEVICE_CPU;
    FILE *out = umt_workload_start(&work);
    FILE *levels = umt_workload_open(options.levels);
    options.louvain.hierarchy = levels != NULL;

    double started = umt_monotonic_seconds();
    struct graph graph = load_graph(&work, &options);
    double read_seconds = umt_monotonic_seconds() - started;
    if (options.save)
        save_graph(&graph, options.save);
#if UMTUNE_CUDA
    if (work.device == UMT_DEVICE_GPU)
        umt_gpu_use(0);
#endif
    struct report report = {0};
    if (!options.no_clustering) {
        report = median_of(options.repeat, &graph, options.louvain, work.device);
        write_communities(&graph, &report.result, 0, out);
        write_communities(&graph, &report.result, report.result.hierarchy_count, levels);
    }
    umt_workload_commit();
    if (work.json)
        print_json(&graph, read_seconds, &report, work.device);
    else
        print_summary(&graph, &report);
    louvain_result_free(&report.result);
    graph_free(&graph);
    return umt_workload_finish();
}
