#include "recording/import/nsight_names.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"

#define FRAMES_KEPT 12
#define TEXT_MAX_BYTES 65536

enum frame_column { SYMBOL, MODULE, ADDRESS };

static const char *const skipped_modules[] = {"libcuda*", "libcupti*", "libToolsInjection*"};
static const char *const skipped_functions[] = {"cudaMalloc*", "cudaHost*", "*cudart*"};

/* Takes over the text. */
static const char *keep(struct umt_nsight_names *names, char *text)
{
    if (text && strlen(text) > TEXT_MAX_BYTES)
        text[TEXT_MAX_BYTES] = '\0';
    size_t number = umt_names_intern(&names->texts, text ? text : "");
    free(text);
    return names->texts.names[number];
}

static void read_chains(struct umt_nsight_names *names)
{
    struct umt_database *database = names->database;
    if (!umt_database_has(database, "CUDA_CALLCHAINS", "originalIP") ||
        !umt_database_has(database, "CUPTI_ACTIVITY_KIND_RUNTIME", "callchainId"))
        return;
    struct sqlite3_stmt *calls = umt_query(
        database, "SELECT (globalTid >> 24 & 0xffffff) << 32 | correlationId, callchainId "
                  "FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE callchainId IS NOT NULL");
    while (umt_query_next(database, calls))
        *umt_map_at(&names->chains, umt_query_number(calls, 0)) = umt_query_number(calls, 1);
    names->frames = umt_query(database, "SELECT symbol, module, originalIP FROM CUDA_CALLCHAINS "
                                        "WHERE id = ?1 ORDER BY stackDepth");
}

void umt_nsight_names_open(struct umt_nsight_names *names, struct umt_database *database)
{
    *names = (struct umt_nsight_names){.database = database};
    if (umt_database_has(database, "StringIds", NULL))
        names->string = umt_query(database, "SELECT value FROM StringIds WHERE id = ?1");
    read_chains(names);
}

void umt_nsight_names_free(struct umt_nsight_names *names)
{
    umt_map_free(&names->chains);
    umt_map_free(&names->strings);
    umt_map_free(&names->sites_in_function);
    umt_names_free(&names->texts);
}

const char *umt_nsight_string(struct umt_nsight_names *names, int64_t id)
{
    const char *text = umt_map_pointer(&names->strings, id);
    if (text)
        return text;
    umt_query_restart(names->string, id);
    bool found = umt_query_next(names->database, names->string);
    text = keep(names, found ? umt_strdup(umt_query_text(names->string, 0)) : NULL);
    umt_map_put_pointer(&names->strings, id, (void *)text);
    return text;
}

static const char *read_command(struct umt_nsight_names *names)
{
    struct umt_database *database = names->database;
    struct sqlite3_stmt *words =
        !umt_database_has(database, "META_DATA_CAPTURE", "value")
            ? NULL
            : umt_query(database, "SELECT value FROM META_DATA_CAPTURE WHERE name = "
                                  "'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_*'");
    struct umt_text command = {0};
    while (umt_query_next(database, words)) {
        char *word = umt_shell_quote(umt_query_text(words, 0));
        umt_text_printf(&command, "%s%s", command.length ? " " : "", word);
        free(word);
    }
    return keep(names, command.chars);
}

struct umt_run umt_nsight_run(struct umt_nsight_names *names)
{
    struct umt_database *database = names->database;
    struct umt_run run = {.command = read_command(names), .profiler = "Nsight Systems"};
    struct sqlite3_stmt *gpus =
        !umt_database_has(database, "TARGET_INFO_GPU", "computeMajor")
            ? NULL
            : umt_query(database, "SELECT name, totalMemory, 10 * computeMajor + computeMinor "
                                  "FROM TARGET_INFO_GPU");
    while (umt_query_next(database, gpus)) {
        if (run.gpu_count++)
            continue;
        run.gpu = keep(names, umt_strdup(umt_query_text(gpus, 0)));
        run.gpu_bytes = umt_query_number(gpus, 1);
        run.compute_capability = (uint32_t)umt_query_number(gpus, 2);
    }
    return run;
}

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

/* FUNCTION@N for the Nth place in it to allocate, as in a recording of umtune's own. */
static const char *site_name(struct umt_nsight_names *names, const char *function, uint64_t address)
{
    int length = (int)strcspn(function, "(");
    length = length ? length : (int)strlen(function);
    uint64_t scope = umt_hash_bytes(function, length), place = umt_mix(scope + address + 1);
    uint64_t order = *umt_map_at(&names->sites_in_function, place);
    if (!order) {
        order = ++*umt_map_at(&names->sites_in_function, scope);
        *umt_map_at(&names->sites_in_function, place) = order;
    }
    return keep(names, umt_format("%.*s@%" PRIu64, length, function, order));
}

struct umt_nsight_site umt_nsight_site(struct umt_nsight_names *names, uint32_t pid,
                                       uint32_t correlation)
{
    struct umt_nsight_site site = {0};
    const uint64_t *chain = umt_map_find(&names->chains, (uint64_t)pid << 32 | correlation);
    if (!chain)
        return site;
    struct umt_text stack = {0};
    umt_query_restart(names->frames, (int64_t)*chain);
    for (int kept = 0; kept < FRAMES_KEPT && umt_query_next(names->database, names->frames);) {
        const char *function = umt_nsight_string(names, umt_query_number(names->frames, SYMBOL));
        const char *module = umt_nsight_string(names, umt_query_number(names->frames, MODULE));
        uint64_t address = umt_query_number(names->frames, ADDRESS);
        module = strrchr(module, '/') ? strrchr(module, '/') + 1 : module;
        if (!kept && (matches_any(module, skipped_modules, UMT_COUNT(skipped_modules)) ||
                      matches_any(function, skipped_functions, UMT_COUNT(skipped_functions))))
            continue;
        if (!kept++) {
            site.name = site_name(names, function, address);
            site.place = keep(names, umt_format("%s at 0x%" PRIx64, module, address));
        }
        umt_text_printf(&stack, "%s%.200s (%s)", stack.length ? "\n" : "", function, module);
    }
    site.stack = keep(names, stack.chars);
    return site;
}
