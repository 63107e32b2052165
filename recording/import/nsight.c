/* nsight.c: an SQLite export of Nsight Systems. Its tables are merged in order of time.
 *
 * Empty tables are left out of an export, and columns differ between versions. All processes go
 * into one recording, each with its addresses shifted to a range of its own. */
#include <inttypes.h>

#include "recording/demangle.h"
#include "recording/format.h"
#include "recording/import/import.h"
#include "recording/import/nsight_names.h"
#include "support/numbers.h"
#include "support/text.h"

#define GRAPHS "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
#define ADDRESS_BITS 48
#define ADDRESS_LIMIT (UINT64_C(1) << ADDRESS_BITS)
/* Where the export has no date. Times just before a session's start are negative. */
#define DEFAULT_EPOCH_NS UINT64_C(1000000000000000000)
/* A copy has no addresses here, and a source of 0 means a memset. */
#define UNKNOWN_ADDRESS 1
/* Each process numbers its streams by itself. */
#define STREAMS_PER_PROCESS 1000000

/* At one time, they come in this order. */
enum source_kind { MEMORY, KERNELS, COPIES, MEMSETS, GPU_FAULTS, CPU_FAULTS, SOURCES };
/* Every query begins with these. Its own columns follow. */
enum { START, END, PID, DEVICE, OWN };
enum { COPY_TO_DEVICE = 11, COPY_TO_HOST, COPY_BETWEEN_DEVICES };

struct importer {
    struct umt_database *database;
    struct umt_writer *writer;
    struct umt_error *err;
    struct umt_nsight_names names;
    struct sqlite3_stmt *queries[SOURCES], *row;
    bool has[SOURCES], has_migrations;
    uint64_t epoch_ns, time_ns, end_ns;
    uint32_t pid;
    uint64_t shift;           /* of that process's addresses */
    struct umt_map processes; /* by pid: its number, from 1 */
    struct umt_names objects, kernels;
    struct umt_map unnamed, live; /* by kind, address and size: a number; by address: an id */
    uint64_t allocs, unplaced, unnamed_of_kind[UMT_MEMORY_PART];
};

static bool emit(struct importer *importer, struct umt_event event)
{
    event.time_ns = importer->time_ns;
    return umt_writer_add(importer->writer, &event, importer->err);
}

static uint64_t number(const struct importer *importer, int column)
{
    return umt_query_number(importer->row, column);
}

static uint32_t read_stream(const struct importer *importer, int column)
{
    return (uint32_t)((importer->shift >> ADDRESS_BITS) * STREAMS_PER_PROCESS +
                      number(importer, column));
}

static bool check_range(struct importer *importer, uint64_t address, uint64_t bytes)
{
    return (address < ADDRESS_LIMIT && bytes <= ADDRESS_LIMIT - address) ||
           umt_fail(importer->err, "the export has an address or size past 2^48; it seems damaged, "
                                   "so make it again with `nsys export`");
}

static bool read_range(struct importer *importer, int column, uint64_t bytes, uint64_t *address)
{
    *address = importer->shift + number(importer, column);
    return check_range(importer, number(importer, column), bytes);
}

static bool enter_process(struct importer *importer)
{
    uint64_t *process = umt_map_at(&importer->processes, importer->pid);
    *process = *process ? *process : importer->processes.count;
    importer->shift = (*process - 1) << ADDRESS_BITS;
    return importer->shift < UMT_ADDRESS_LIMIT ||
           umt_fail(importer->err, "the export has too many processes; pick one with --pid");
}

/* Without a call stack, allocations of one kind, address and size count as one object. */
static char *unnamed_object(struct importer *importer, const struct umt_alloc *alloc)
{
    static const char *const kinds[] = {"device", "managed", "pinned", "array", "variable"};
    uint64_t *order = umt_map_at(&importer->unnamed,
                                 umt_mix(umt_mix(alloc->address + alloc->kind) + alloc->bytes));
    *order = *order ? *order : ++importer->unnamed_of_kind[alloc->kind];
    return umt_format("%s@%" PRIu64, kinds[alloc->kind], *order);
}

static bool define_object(struct importer *importer, struct umt_alloc *alloc, const char *symbol,
                          uint32_t correlation)
{
    struct umt_nsight_site site = umt_nsight_site(&importer->names, importer->pid, correlation);
    char *name = *symbol     ? umt_demangle(symbol, false)
                 : site.name ? umt_strdup(site.name)
                             : unnamed_object(importer, alloc);
    size_t known = importer->objects.count;
    alloc->object = umt_names_intern(&importer->objects, name);
    struct umt_object object = {alloc->object, name, NULL, site.place, site.stack};
    bool ok = alloc->object < known ||
              emit(importer, (struct umt_event){UMT_EVENT_OBJECT, .object = object});
    free(name);
    return ok;
}

static bool take_memory(struct importer *importer)
{
    enum { ADDRESS = OWN, BYTES, KIND, FREES, NAME, CORRELATION };
    /* By Nsight's memKind. Pageable memory, the first, is the host's own. */
    static const enum umt_memory_kind kinds[] = {0,
                                                 UMT_MEMORY_HOST,
                                                 UMT_MEMORY_DEVICE,
                                                 UMT_MEMORY_MAPPED,
                                                 UMT_MEMORY_MANAGED,
                                                 UMT_MEMORY_VARIABLE,
                                                 UMT_MEMORY_MANAGED};
    uint64_t kind = number(importer, KIND);
    struct umt_alloc alloc = {.id = importer->allocs,
                              .kind = kind < UMT_COUNT(kinds) ? kinds[kind] : UMT_MEMORY_DEVICE,
                              .device = (int32_t)(number(importer, DEVICE) & INT32_MAX),
                              .bytes = number(importer, BYTES)};
    bool frees = number(importer, FREES), placed = number(importer, ADDRESS);
    importer->unplaced += kind && !frees && !placed;
    if (!kind || !placed)
        return true;
    if (!read_range(importer, ADDRESS, alloc.bytes, &alloc.address))
        return false;
    if (frees) {
        const uint64_t *id = umt_map_find(&importer->live, alloc.address);
        bool ok = !id || emit(importer, (struct umt_event){UMT_EVENT_FREE, .ref = {*id}});
        umt_map_remove(&importer->live, alloc.address);
        return ok;
    }
    *umt_map_at(&importer->live, alloc.address) = importer->allocs++;
    return define_object(importer, &alloc, umt_query_text(importer->row, NAME),
                         (uint32_t)number(importer, CORRELATION)) &&
           emit(importer, (struct umt_event){UMT_EVENT_ALLOC, .alloc = alloc});
}

static bool has_paging(const struct importer *importer)
{
    return importer->has[GPU_FAULTS] || importer->has[CPU_FAULTS] || importer->has_migrations;
}

static bool take_kernel(struct importer *importer)
{
    enum { STREAM = OWN, GRID, BLOCK = GRID + 3, NAMES = BLOCK + 3, COLUMNS = NAMES + 3 };
    const char *name = "";
    for (int column = NAMES; column < COLUMNS && !*name; column++)
        if (*umt_query_text(importer->row, column))
            name = umt_nsight_string(&importer->names, (int64_t)number(importer, column));
    name = *name ? name : "unnamed";
    size_t known = importer->kernels.count;
    struct umt_launch launch = {.kernel = umt_names_intern(&importer->kernels, name),
                                .stream = read_stream(importer, STREAM),
                                .device = (int32_t)number(importer, DEVICE),
                                .duration_ns = importer->end_ns - importer->time_ns,
                                .start_ns = importer->time_ns};
    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] = (uint32_t)number(importer, GRID + axis);
        launch.block[axis] = (uint32_t)number(importer, BLOCK + axis);
    }
    struct umt_kernel kernel = {launch.kernel, name, ""};
    struct umt_kernel_span span = {name, importer->time_ns, importer->end_ns};
    return (launch.kernel < known ||
            emit(importer, (struct umt_event){UMT_EVENT_KERNEL, .kernel = kernel})) &&
           emit(importer, (struct umt_event){UMT_EVENT_LAUNCH, .launch = launch}) &&
           (!has_paging(importer) ||
            emit(importer, (struct umt_event){UMT_EVENT_KERNEL_SPAN, .kernel_span = span}));
}

/* Nsight numbers the causes and the kinds of access as CUPTI does. */
static bool take_paging(struct importer *importer, enum umt_paging_kind kind)
{
    enum { VALUE = OWN, ADDRESS, FLAGS };
    int32_t device = (int32_t)number(importer, DEVICE);
    struct umt_paging paging = {.kind = kind,
                                .value = number(importer, VALUE),
                                .start_ns = importer->time_ns,
                                .end_ns = importer->end_ns,
                                .flags = (uint32_t)number(importer, FLAGS),
                                .source = kind == UMT_PAGING_TO_DEVICE ? UMT_CPU : device,
                                .destination = kind == UMT_PAGING_TO_HOST ? UMT_CPU : device};
    return read_range(importer, ADDRESS, paging.value, &paging.address) &&
           emit(importer, (struct umt_event){UMT_EVENT_PAGING, .paging = paging});
}

static bool take_transfer(struct importer *importer, uint64_t source, int stream_column)
{
    struct umt_copy copy = {.source = source,
                            .destination = UNKNOWN_ADDRESS,
                            .bytes = number(importer, OWN),
                            .stream = read_stream(importer, stream_column),
                            .duration_ns = importer->end_ns - importer->time_ns,
                            .start_ns = importer->time_ns};
    return check_range(importer, 0, copy.bytes) &&
           emit(importer, (struct umt_event){UMT_EVENT_COPY, .copy = copy});
}

static bool take_copy(struct importer *importer)
{
    enum { KIND = OWN + 3, STREAM };
    switch (number(importer, KIND)) {
    case COPY_TO_DEVICE:
        return take_paging(importer, UMT_PAGING_TO_DEVICE);
    case COPY_TO_HOST:
        return take_paging(importer, UMT_PAGING_TO_HOST);
    case COPY_BETWEEN_DEVICES:
        return take_paging(importer, UMT_PAGING_BETWEEN_DEVICES);
    default:
        return take_transfer(importer, UNKNOWN_ADDRESS, STREAM);
    }
}

static bool take_memset(struct importer *importer)
{
    return take_transfer(importer, 0, OWN + 1);
}

static bool take_gpu_fault(struct importer *importer)
{
    return take_paging(importer, UMT_PAGING_GPU_FAULT);
}

static bool take_cpu_fault(struct importer *importer)
{
    return take_paging(importer, UMT_PAGING_CPU_FAULT);
}

static const struct source {
    const char *table;
    const char *columns[11]; /* its own. One with a ? before it may be absent, and is then NULL */
    bool (*take)(struct importer *importer);
} sources[SOURCES] = {
    [MEMORY] = {"CUDA_GPU_MEMORY_USAGE_EVENTS",
                {"address", "bytes", "memKind", "memoryOperationType", "?name", "?correlationId"},
                take_memory},
    [KERNELS] = {"CUPTI_ACTIVITY_KIND_KERNEL",
                 {"?streamId", "?gridX", "?gridY", "?gridZ", "?blockX", "?blockY", "?blockZ",
                  "?mangledName", "?demangledName", "?shortName"},
                 take_kernel},
    [COPIES] = {"CUPTI_ACTIVITY_KIND_MEMCPY",
                {"bytes", "?virtualAddress", "?migrationCause", "copyKind", "?streamId"},
                take_copy},
    [MEMSETS] = {"CUPTI_ACTIVITY_KIND_MEMSET", {"bytes", "?streamId"}, take_memset},
    [GPU_FAULTS] = {"CUDA_UM_GPU_PAGE_FAULT_EVENTS",
                    {"?numberOfPageFaults", "address", "?faultAccessType"},
                    take_gpu_fault},
    [CPU_FAULTS] = {"CUDA_UM_CPU_PAGE_FAULT_EVENTS",
                    {"?numberOfPageFaults", "address", "?faultAccessType"},
                    take_cpu_fault},
};

static const char *column_of(struct importer *importer, const char *table, const char *column)
{
    if (*column != '?')
        return column;
    return umt_database_has(importer->database, table, column + 1) ? column + 1 : "NULL";
}

/* Leaves the query on its first row, or NULL if it has none. */
static void open_source(struct importer *importer, enum source_kind kind, uint64_t pid)
{
    struct umt_database *database = importer->database;
    const char *table = sources[kind].table;
    if (!umt_database_has(database, table, NULL))
        return;
    struct umt_text text = {0};
    umt_text_printf(&text, "SELECT start, %s, %s >> 24 & 0xffffff AS process, %s",
                    column_of(importer, table, "?end"), column_of(importer, table, "?globalPid"),
                    column_of(importer, table, "?deviceId"));
    for (const char *const *column = sources[kind].columns; *column; column++)
        umt_text_printf(&text, ", %s", column_of(importer, table, *column));
    umt_text_printf(&text, " FROM %s WHERE (?1 = 0 OR process = ?1)", table);
    struct sqlite3_stmt *query = umt_query(database, "%s ORDER BY start", text.chars);
    umt_query_restart(query, (int64_t)pid);
    importer->has[kind] = umt_query_next(database, query);
    importer->queries[kind] = importer->has[kind] ? query : NULL;
    if (kind == COPIES) {
        query = umt_query(database, "%s AND copyKind BETWEEN 11 AND 13", text.chars);
        umt_query_restart(query, (int64_t)pid);
        importer->has_migrations = umt_query_next(database, query);
    }
    umt_text_free(&text);
}

/* Sets the row, its times and its process. Returns SOURCES at the end. */
static enum source_kind find_earliest(struct importer *importer)
{
    enum source_kind earliest = SOURCES;
    int64_t start = 0;
    for (enum source_kind kind = 0; kind < SOURCES; kind++) {
        struct sqlite3_stmt *query = importer->queries[kind];
        if (query && (earliest == SOURCES || umt_query_number(query, START) < start)) {
            earliest = kind;
            start = umt_query_number(query, START);
        }
    }
    if (earliest == SOURCES)
        return earliest;
    importer->row = importer->queries[earliest];
    importer->pid = (uint32_t)number(importer, PID);
    importer->time_ns = importer->epoch_ns + (uint64_t)start;
    int64_t end = umt_query_number(importer->row, END);
    importer->end_ns = importer->epoch_ns + (uint64_t)(end && end > start ? end : start);
    return earliest;
}

static uint64_t count_rows(struct umt_database *database, const char *table)
{
    struct sqlite3_stmt *query = umt_database_has(database, table, NULL)
                                     ? umt_query(database, "SELECT count(*) FROM %s", table)
                                     : NULL;
    return umt_query_next(database, query) ? umt_query_number(query, 0) : 0;
}

/* Takes over the text. */
static bool note(struct importer *importer, bool applies, char *text)
{
    bool ok = !applies || emit(importer, (struct umt_event){UMT_EVENT_NOTE, .message = {text}});
    free(text);
    return ok;
}

static bool note_limits(struct importer *importer)
{
    const bool *has = importer->has;
    return note(importer, true,
                umt_strdup("Nsight Systems does not see accesses, so this cannot tell which data "
                           "are hot or unused, and nothing can be predicted or tuned from it. "
                           "`umtune record` sees them.")) &&
           note(importer, !has[MEMORY],
                umt_strdup("The profile has no allocations, so it cannot tell objects or the peak. "
                           "Profile again with --cuda-memory-usage=true.")) &&
           note(importer, has[MEMORY] && !importer->names.chains.count,
                umt_strdup("The profile has no call stacks, so objects are numbered. Profile again "
                           "with --cudabacktrace=memory to name them.")) &&
           note(importer, !has[GPU_FAULTS],
                umt_strdup("The profile has no GPU page faults: there were none, or it was taken "
                           "without --cuda-um-gpu-page-faults=true.")) &&
           note(importer, has_paging(importer) && !has[CPU_FAULTS],
                umt_strdup("The profile has no CPU page faults: there were none, or it was taken "
                           "without --cuda-um-cpu-page-faults=true.")) &&
           note(importer, count_rows(importer->database, GRAPHS),
                umt_strdup("The profile has CUDA graphs without their kernels and copies, so those "
                           "are left out. Profile again with --cuda-graph-trace=node.")) &&
           note(importer, importer->unplaced,
                umt_format("%" PRIu64 " allocations have no address, and are left out.",
                           importer->unplaced)) &&
           note(importer, importer->processes.count > 1,
                umt_format("The figures are those of %zu processes together. `umtune import --pid` "
                           "takes one.",
                           importer->processes.count));
}

static uint64_t read_epoch(struct umt_database *database)
{
    const char *table = "TARGET_INFO_SESSION_START_TIME";
    struct sqlite3_stmt *query = umt_database_has(database, table, "utcEpochNs")
                                     ? umt_query(database, "SELECT utcEpochNs FROM %s", table)
                                     : NULL;
    int64_t epoch = umt_query_next(database, query) ? umt_query_number(query, 0) : 0;
    return epoch > 0 ? (uint64_t)epoch : DEFAULT_EPOCH_NS;
}

static const char *why_empty(const struct importer *importer, uint64_t pid)
{
    if (pid)
        return " of that process; its table PROCESSES lists the pids";
    if (count_rows(importer->database, GRAPHS))
        return " but whole graphs; profile again with --cuda-graph-trace=node";
    if (count_rows(importer->database, "CUPTI_ACTIVITY_KIND_RUNTIME"))
        return ", though CUDA was traced; see whether the program failed early";
    return "; profile again with `nsys profile --trace cuda`";
}

static bool import_tables(struct importer *importer, const char *path, uint64_t pid)
{
    for (enum source_kind kind = 0; kind < SOURCES; kind++)
        open_source(importer, kind, pid);
    importer->epoch_ns = read_epoch(importer->database);
    enum source_kind kind = find_earliest(importer);
    if (kind == SOURCES && !importer->names.string)
        return umt_fail(importer->err,
                        "%s is a database, but no export of Nsight Systems; make one "
                        "with `nsys export --type sqlite`",
                        path);
    if (kind == SOURCES)
        return umt_fail(importer->err, "%s holds no CUDA work%s", path, why_empty(importer, pid));
    struct umt_run run = umt_nsight_run(&importer->names);
    run.faults = has_paging(importer);
    run.process = importer->pid;
    bool ok = emit(importer, (struct umt_event){UMT_EVENT_RUN, .run = run});
    for (; ok && kind < SOURCES; kind = find_earliest(importer)) {
        ok = enter_process(importer) && sources[kind].take(importer);
        if (!umt_query_next(importer->database, importer->row))
            importer->queries[kind] = NULL;
    }
    return ok && note_limits(importer) && emit(importer, (struct umt_event){.type = UMT_EVENT_END});
}

bool umt_import_nsight(const char *path, uint64_t pid, struct umt_writer *writer,
                       struct umt_error *err)
{
    struct importer importer = {
        .database = umt_database_open(path, err), .writer = writer, .err = err};
    if (!importer.database)
        return false;
    umt_nsight_names_open(&importer.names, importer.database);
    bool ok = import_tables(&importer, path, pid);
    umt_nsight_names_free(&importer.names);
    umt_names_free(&importer.objects);
    umt_names_free(&importer.kernels);
    umt_map_free(&importer.processes);
    umt_map_free(&importer.unnamed);
    umt_map_free(&importer.live);
    /* What the database says outranks what followed from it. */
    return umt_database_close(importer.database, err) && ok;
}
