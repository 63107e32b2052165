#include "workloads/pcstable/options.h"

#include <ctype.h>

#include "support/size.h"

static const char about[] =
    "Learns a causal graph from a table with a column for each variable and a row for each\n"
    "observation, by PC-stable with Fisher's z test. -o gets the skeleton's edges as i<TAB>j.\n"
    "Variables are numbered from 0, unless --names is given.";

static const char epilogue[] =
    "Keys of --generate: variables (1000), observations (100), factors (8), seed (1).\n"
    "\n"
    "Examples:\n"
    "  umtune-pcstable genes.csv --transpose --names -o edges.tsv --graphml genes.graphml\n"
    "  umtune-pcstable --generate variables=20000 --memory explicit --device-budget 1GiB";

static struct pc_gpus parse_gpus(const char *list)
{
    struct pc_gpus gpus = {0};
    for (const char *at = list;; at++) {
        char *end;
        long card = strtol(at, &end, 10);
        if (!isdigit((unsigned char)*at) || (*end && *end != ',') || card > INT16_MAX ||
            gpus.count == PC_MOST_GPUS)
            umt_wrong_call("--gpus: '%s' is not a list of up to %d cards, such as 0,1", list,
                           PC_MOST_GPUS);
        gpus.cards[gpus.count++] = (int)card;
        at = end;
        if (!*at)
            return gpus;
    }
}

static uint64_t parse_budget(const char *text, enum umt_memory memory)
{
    uint64_t budget;
    struct umt_error err;
    if (!umt_size_parse(text, &budget, &err))
        umt_wrong_call("--device-budget: %s", err.message);
    if (!budget)
        umt_wrong_call("--device-budget must be above 0");
    if (memory != UMT_MEMORY_EXPLICIT)
        umt_wrong_call("--device-budget needs --memory explicit; other kinds of memory get a "
                       "budget from 'umtune run --budget'");
    return budget;
}

struct pc_options pc_options_parse(int argc, char **argv)
{
    struct pc_options options = {.search = {.alpha = 0.01, .max_level = UINT64_MAX},
                                 .orientation = PC_MAJORITY};
    const char *gpus = NULL, *budget = NULL, **paths = options.paths;
    const struct umt_option settings[] = {
        {"alpha", "A", "an edge goes if a test's p-value reaches A (0.01)",
         .number = &options.search.alpha},
        {"max-level", "L", "condition on at most L variables (no limit)",
         .count = &options.search.max_level},
        {"orientation", PC_ORIENTATIONS, "the rule for v-structures (majority)",
         .choice = &options.orientation},
        {"names", NULL, "write the variables' names in place of their numbers",
         .flag = &options.by_name},
        {"strengths", "FILE", "write i, j and the largest p-value, for each edge",
         .text = &paths[PC_STRENGTHS_FILE]},
        {"separations", "FILE", "write i, j, p-value and set, for pairs that went after level 0",
         .text = &paths[PC_SEPARATIONS_FILE]},
        {"cpdag", "FILE", "write the oriented edges: from, to and kind",
         .text = &paths[PC_CPDAG_FILE]},
        {"graphml", "FILE", "write them as GraphML, with the variables' names",
         .text = &paths[PC_GRAPHML_FILE]},
        {"keep-separations", NULL,
         "keep the sets and p-values though no file needs them, for timing",
         .flag = &options.search.keeps_separations},
        {"save-data", "FILE", "write the observations that are used, as CSV",
         .text = &paths[PC_DATA_FILE]},
        {"transpose", NULL, "variables are rows", .flag = &options.table.transpose},
        UMT_TABLE_SETTINGS(options.table),
        {"row-names", "auto|yes|no", "the first column names the rows (auto)",
         .choice = &options.table.row_names},
        {"ignore", "COL,...", "columns that are no data, by name or by number from 1",
         .text = &options.table.ignored},
        {"missing", "rows|columns", "leave out observations or variables with a gap (rows)",
         .choice = &options.missing},
        {"gpus", "LIST", "share the work between these cards, such as 0,1 (0)", .text = &gpus},
        {"device-budget", "SIZE",
         "what --memory explicit may take of each card (most that is free)", .text = &budget},
        {0},
    };
    struct umt_command command = {.name = "umtune-pcstable",
                                  .usage = "DATA [OPTION]...",
                                  .about = about,
                                  .epilogue = epilogue,
                                  .options = settings,
                                  .operand = "DATA",
                                  .explicit_memory = true};
    _Static_assert(PC_FILE_COUNT <= UMT_MOST_OUTPUTS, "each file has a place");
    for (size_t file = 0; file < PC_FILE_COUNT; file++)
        command.outputs[file] = &paths[file];
    options.work = umt_workload_parse(&command, argc, argv);

    if (options.search.alpha <= 0 || options.search.alpha >= 1)
        umt_wrong_call("--alpha must lie between 0 and 1, such as 0.01");
    if (gpus && options.work.device == UMT_DEVICE_CPU)
        umt_wrong_call("--gpus needs --device gpu");
    options.gpus = parse_gpus(gpus ? gpus : "0");
    if (budget)
        options.device_budget = parse_budget(budget, options.work.memory);
    if (options.work.generate)
        options.recipe = pc_recipe_parse(options.work.generate);
    options.search.keeps_separations |= paths[PC_STRENGTHS_FILE] || paths[PC_SEPARATIONS_FILE] ||
                                        paths[PC_CPDAG_FILE] || paths[PC_GRAPHML_FILE];
    return options;
}
