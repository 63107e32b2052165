/* umtune-pcstable: causal structure from observations, by PC-stable. See docs/pcstable.md. */
#include <inttypes.h>
#include <umtune.h>

#include "support/json.h"
#include "support/numbers.h"
#include "support/size.h"
#include "workloads/pcstable/options.h"
#include "workloads/pcstable/output.h"
#include "workloads/pcstable/strengths.h"

struct run {
    struct umt_table table;
    struct pc_skeleton skeleton;
    double seconds, correlation_seconds;
    uint64_t device_peak_bytes;
};

static FILE *files[PC_FILE_COUNT]; /* NULL if not given */

static void require_host_memory(const struct pc_options *options, size_t variables,
                                size_t observations)
{
    size_t cell_bytes = options->search.keeps_separations ? PC_SEPARATION_BYTES / 2 : 0;
    if (options->work.device == UMT_DEVICE_CPU)
        cell_bytes += sizeof(double) + sizeof(float);
    if (options->work.memory == UMT_MEMORY_EXPLICIT)
        cell_bytes += sizeof(double);
    uint64_t needed =
        variables * (variables * cell_bytes + variables / 8 + observations * sizeof(double));
    uint64_t present = umt_host_memory_bytes();
    if (needed > present)
        umt_die("%zu variables with %zu observations need %s of host memory, but there is %s; use "
                "fewer, or check whether the table needs --transpose",
                variables, observations, umt_size_label(needed).text, umt_size_label(present).text);
}

static struct umt_table load_observations(const struct pc_options *options)
{
    if (options->work.generate) {
        require_host_memory(options, options->recipe.variables, options->recipe.observations);
        return pc_observations_generate(&options->recipe);
    }
    struct umt_table table =
        pc_observations_read(options->work.input, &options->table, options->missing);
    require_host_memory(options, table.columns, table.rows);
    return table;
}

static struct pc_engine *open_engine(const struct pc_options *options, uint32_t variables)
{
#if UMTUNE_CUDA
    if (options->work.memory == UMT_MEMORY_EXPLICIT)
        return pc_explicit_engine(variables, &options->gpus, options->device_budget,
                                  options->search.keeps_separations);
    if (options->work.device == UMT_DEVICE_GPU)
        return pc_resident_engine(variables, &options->gpus);
#else
    (void)options;
#endif
    return pc_cpu_engine(variables);
}

/* Timed from observations on the host to results on the host, with all allocating and freeing. */
static void search(const struct pc_options *options, struct run *run)
{
    double started = umt_monotonic_seconds();
    pc_skeleton_reserve(&run->skeleton, run->table.columns, &options->search);
    struct pc_engine *engine = open_engine(options, run->table.columns);
    double opened = umt_monotonic_seconds();
    umtune_phase_begin("correlations");
    pc_observations_standardize(&run->table);
    engine->correlate(engine, run->table.values, run->table.rows);
    umtune_phase_end();
    run->correlation_seconds = umt_monotonic_seconds() - opened;
    pc_skeleton_search(&run->skeleton, engine, run->table.rows, &options->search);
    run->device_peak_bytes = engine->close(engine);
    run->seconds = umt_monotonic_seconds() - started;
}

static void write_file(enum pc_file file, void (*write)(FILE *, const struct pc_results *),
                       const struct pc_results *results)
{
    if (files[file])
        write(files[file], results);
}

static void write_results(const struct pc_options *options, struct pc_results results, FILE *edges)
{
    if (edges)
        pc_write_edges(edges, &results);
    write_file(PC_SEPARATIONS_FILE, pc_write_separations, &results);
    bool orients = files[PC_CPDAG_FILE] || files[PC_GRAPHML_FILE];
    if (!orients && !files[PC_STRENGTHS_FILE])
        return;
    struct pc_retest retest = pc_retest_start(results.skeleton, &options->search, results.table);
    uint8_t *directions = orients ? pc_orient(&retest, options->orientation) : NULL;
    double *strengths = files[PC_STRENGTHS_FILE] ? pc_strengths(&retest) : NULL;
    results.graph = &retest.graph;
    results.directions = directions;
    results.strengths = strengths;
    write_file(PC_STRENGTHS_FILE, pc_write_strengths, &results);
    write_file(PC_CPDAG_FILE, pc_write_cpdag, &results);
    write_file(PC_GRAPHML_FILE, pc_write_graphml, &results);
    free(directions);
    free(strengths);
    pc_retest_free(&retest);
}

static void print_json(const struct run *run)
{
    const struct pc_skeleton *skeleton = &run->skeleton;
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_string(&json, "source", "measured");
    umt_json_count(&json, "variables", run->table.columns);
    umt_json_count(&json, "observations", run->table.rows);
    umt_json_count(&json, "edges", skeleton->edges_by_level[skeleton->levels - 1]);
    umt_json_array(&json, "edges_by_level");
    for (uint32_t level = 0; level < skeleton->levels; level++)
        umt_json_count(&json, NULL, skeleton->edges_by_level[level]);
    umt_json_end(&json);
    umt_json_array(&json, "seconds_by_level");
    for (uint32_t level = 0; level < skeleton->levels; level++)
        umt_json_number(&json, NULL, skeleton->seconds_by_level[level]);
    umt_json_end(&json);
    umt_json_number(&json, "correlation_seconds", run->correlation_seconds);
    umt_json_number(&json, "seconds", run->seconds);
    umt_json_count(&json, "device_peak_bytes", run->device_peak_bytes);
    umt_notes_json(&json);
    umt_json_end(&json);
}

static void print_summary(const struct run *run)
{
    const struct pc_skeleton *skeleton = &run->skeleton;
    printf("%zu variables, %zu observations\n\n%-12s %12s %10s\n", run->table.columns,
           run->table.rows, "step", "edges left", "measured");
    printf("%-12s %12s %10s\n", "correlations", "",
           umt_duration_label(run->correlation_seconds).text);
    for (uint32_t level = 0; level < skeleton->levels; level++)
        printf("level %-6u %12" PRIu64 " %10s\n", level, skeleton->edges_by_level[level],
               umt_duration_label(skeleton->seconds_by_level[level]).text);
    printf("%-12s %12" PRIu64 " %10s\n", "all", skeleton->edges_by_level[skeleton->levels - 1],
           umt_duration_label(run->seconds).text);
}

int main(int argc, char **argv)
{
    struct pc_options options = pc_options_parse(argc, argv);
    for (size_t file = 0; file < PC_FILE_COUNT; file++)
        files[file] = umt_workload_open(options.paths[file]);
    FILE *edges = umt_workload_start(&options.work);
#if UMTUNE_CUDA
    if (options.work.device == UMT_DEVICE_GPU)
        pc_gpus_start(&options.gpus);
#endif
    struct run run = {.table = load_observations(&options)};
    struct pc_results results = {&run.skeleton, &run.table, .by_name = options.by_name};
    if (options.by_name)
        pc_names_make_distinct(&run.table);
    write_file(PC_DATA_FILE, pc_write_observations, &results);

    search(&options, &run);
    write_results(&options, results, edges);
    umt_workload_commit();
    (options.work.json ? print_json : print_summary)(&run);
    pc_skeleton_free(&run.skeleton);
    umt_table_free(&run.table);
    return umt_workload_finish();
}
