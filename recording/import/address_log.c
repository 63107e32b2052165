/* address_log.c: a log of addresses and times, as the Louvain paper's tool writes it, with a table
 * that says which object held each range, and when. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "recording/format.h"
#include "recording/import/builder.h"
#include "recording/import/import.h"
#include "support/map.h"
#include "support/numbers.h"
#include "support/range_index.h"
#include "support/text.h"
#include "support/vec.h"

#define ACCESS_BYTES 4
/* The log names no launches, so one begins whenever this much time has passed. */
#define LAUNCH_NS 1000000
/* More would be nanoseconds that were written as a float. */
#define MOST_SECONDS 1e10

enum time_unit { UNIT_UNKNOWN, NANOSECONDS, SECONDS };
enum log_column { ADDRESS, TIME, COUNT, OP, WIDTH, KERNEL };
enum object_column { NAME, START, BYTES, END, GROUP, ALLOCATED, FREED };

struct range {
    char *name, *group;
    uint64_t address, bytes, allocated_ns, freed_ns;
    struct umt_range_node node;
};

/* A range's allocation or its free. */
struct change {
    uint64_t time_ns;
    bool allocates;
    struct range *range;
};

struct reading {
    struct umt_error *err;
    struct umt_table *log;
    struct umt_builder *builder;
    UMT_VEC(struct range) ranges;
    UMT_VEC(struct change) changes;
    size_t changes_made;
    struct umt_range_index live;
    struct umt_names names;
    struct umt_map live_names; /* a set of numbers in `names` */
    enum time_unit unit;       /* of the log */
    char *kernel;              /* NULL: the next row begins a launch */
    uint64_t launch_ns, rows, stray_rows;
};

/* With a decimal point or comma, or a negative exponent. A double would lose a Unix time's digits.
 */
static bool parse_seconds(const char *text, bool is_expected, long double *seconds)
{
    char digits[64], *end;
    snprintf(digits, sizeof digits, "%s", text);
    char *comma = strchr(digits, ',');
    if (comma && !is_expected && strspn(comma + 1, "0123456789") == 3)
        return false; /* it may part thousands */
    if (comma)
        *comma = '.';
    *seconds = strtold(digits, &end);
    return isdigit((unsigned char)*text) && !strpbrk(text, "xX") && !*end &&
           *seconds < MOST_SECONDS && (is_expected || strpbrk(digits, ".-"));
}

/* A file has one unit, though a spreadsheet writes 2.0 seconds as 2. */
static bool read_time(struct umt_table *table, size_t column, enum time_unit *unit, uint64_t *ns,
                      struct umt_error *err)
{
    const char *text = umt_table_text(table, column);
    long double seconds;
    if (!parse_seconds(text, *unit == SECONDS, &seconds)) {
        bool ok = umt_table_number(table, column, ns, err);
        *unit = ok && *ns && *unit == UNIT_UNKNOWN ? NANOSECONDS : *unit;
        return ok;
    }
    if (*unit == NANOSECONDS)
        return umt_fail(err,
                        "'%.40s' is in seconds, but earlier times have no decimal point, and so "
                        "are nanoseconds; write all alike",
                        text);
    *unit = SECONDS;
    *ns = (uint64_t)(seconds * 1e9L + 0.5L);
    return true;
}

/* printf's %llx writes no 0x. */
static bool read_address(struct umt_table *table, size_t column, uint64_t *address,
                         struct umt_error *err)
{
    const char *text = umt_table_text(table, column);
    size_t length = strlen(text);
    if (strspn(text, "0123456789abcdefABCDEF") == length && strspn(text, "0123456789") < length)
        return umt_fail(err, "'%.40s' seems hexadecimal; write 0x before each address", text);
    return umt_table_number(table, column, address, err);
}

static bool read_range(struct umt_table *table, enum time_unit *unit, struct range *range,
                       struct umt_error *err)
{
    bool by_end = umt_table_lacks(table, BYTES);
    if (by_end && umt_table_lacks(table, END))
        return umt_fail(err, "the object has no size; give it in a column bytes, or end");
    if (!read_address(table, START, &range->address, err) ||
        !(by_end ? read_address(table, END, &range->bytes, err)
                 : umt_table_number(table, BYTES, &range->bytes, err)) ||
        (!umt_table_lacks(table, ALLOCATED) &&
         !read_time(table, ALLOCATED, unit, &range->allocated_ns, err)) ||
        (!umt_table_lacks(table, FREED) && !read_time(table, FREED, unit, &range->freed_ns, err)))
        return false;
    range->bytes -= by_end ? range->address : 0;
    if (range->address >= UMT_ADDRESS_LIMIT || range->bytes >= UMT_ADDRESS_LIMIT)
        return umt_fail(err, "the range ends before it starts, or past 2^60; check its columns");
    if (range->freed_ns < range->allocated_ns)
        return umt_fail(err, "the object is freed before it is allocated; check its columns");
    if (!*umt_table_text(table, NAME))
        return umt_fail(err, "the row has no name; give one in the column object");
    if (!umt_table_check_name(table, NAME, err) || !umt_table_check_name(table, GROUP, err))
        return false;
    range->name = umt_strdup(umt_table_text(table, NAME));
    range->group = umt_strdup(umt_table_lacks(table, GROUP) ? "" : umt_table_text(table, GROUP));
    return true;
}

/* At one time frees come first, so that another object can take the addresses. */
static int by_time(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    if (a->allocates != b->allocates)
        return a->allocates - b->allocates;
    return (a->range > b->range) - (a->range < b->range);
}

static bool read_objects(struct reading *reading, const char *path, const char *encoding)
{
    static const struct umt_table_layout layout = {
        .columns = {"object|name", "start|address|begin|base", "bytes|size", "end", "group",
                    "allocated|from", "freed|until"},
        .required = BYTES,
        .header = "a table of objects begins with the line object,start,bytes,group",
    };
    struct umt_table *table = umt_table_open(path, encoding, &layout, reading->err);
    enum time_unit unit = UNIT_UNKNOWN;
    int got = -1;
    while (table && (got = umt_table_next(table, reading->err)) > 0) {
        struct range range = {.freed_ns = UINT64_MAX};
        if (!read_range(table, &unit, &range, reading->err)) {
            umt_table_blame(table, reading->err);
            break;
        }
        umt_vec_push(&reading->ranges, range);
    }
    umt_table_close(table);
    umt_vec_each (range, &reading->ranges) {
        if (range->freed_ns == range->allocated_ns)
            continue;
        umt_vec_push(&reading->changes, (struct change){range->allocated_ns, true, range});
        if (range->freed_ns != UINT64_MAX)
            umt_vec_push(&reading->changes, (struct change){range->freed_ns, false, range});
    }
    umt_vec_sort(&reading->changes, by_time);
    return got == 0;
}

static bool make_change(struct reading *reading, const struct change *change)
{
    struct range *range = change->range;
    const struct range *other = umt_range_find(&reading->live, range->address, range->bytes);
    if (change->allocates && other)
        return umt_fail(reading->err,
                        "the objects '%.200s' and '%.200s' overlap; if one comes after the other, "
                        "give their times in the columns allocated and freed",
                        other->name, range->name);
    uint64_t *is_live =
        umt_map_at(&reading->live_names, umt_names_intern(&reading->names, range->name));
    if (change->allocates && *is_live)
        return umt_fail(reading->err,
                        "the table of objects has two ranges called '%.200s' at one time; "
                        "give them different names, and one group",
                        range->name);
    *is_live = change->allocates;
    if (change->allocates)
        umt_range_insert(&reading->live, &range->node, range->address, range->bytes, range);
    else
        umt_range_remove(&reading->live, &range->node);
    struct umt_log_row row = {.op = change->allocates ? UMT_LOG_ALLOC : UMT_LOG_FREE,
                              .object = range->name,
                              .group = range->group,
                              .bytes = range->bytes};
    return umt_builder_add(reading->builder, &row);
}

static bool make_changes(struct reading *reading, uint64_t until_ns)
{
    for (; reading->changes_made < reading->changes.count; reading->changes_made++) {
        const struct change *change = &reading->changes.items[reading->changes_made];
        if (change->time_ns > until_ns)
            break;
        if (!make_change(reading, change))
            return false;
    }
    return true;
}

static bool begin_launch_if_due(struct reading *reading, uint64_t time_ns)
{
    const char *kernel = umt_table_text(reading->log, KERNEL);
    kernel = *kernel ? kernel : "kernels";
    if (reading->kernel && !strcmp(kernel, reading->kernel) &&
        time_ns - UMT_MIN(time_ns, reading->launch_ns) < LAUNCH_NS)
        return true;
    free(reading->kernel);
    reading->kernel = umt_strdup(kernel);
    reading->launch_ns = time_ns;
    return umt_builder_add(reading->builder,
                           &(struct umt_log_row){.op = UMT_LOG_LAUNCH, .object = kernel});
}

static bool parse_access(struct umt_table *log, enum time_unit *unit, struct umt_log_row *row,
                         uint64_t *time_ns, struct umt_error *err)
{
    static const char *const ops[] = {"read|r|load|ld", "write|w|store|st", "atomic|a"};
    size_t op = umt_table_lacks(log, OP) ? 0 : umt_table_word(log, OP, ops, UMT_COUNT(ops));
    if (op == UMT_COUNT(ops))
        return umt_fail(err, "'%.40s' is no op; use read, write or atomic",
                        umt_table_text(log, OP));
    *row = (struct umt_log_row){.op = op, .bytes = ACCESS_BYTES, .count = 1};
    return read_address(log, ADDRESS, &row->offset, err) &&
           read_time(log, TIME, unit, time_ns, err) &&
           (umt_table_lacks(log, COUNT) || umt_table_number(log, COUNT, &row->count, err)) &&
           (umt_table_lacks(log, WIDTH) || umt_table_number(log, WIDTH, &row->bytes, err));
}

static bool take_access(struct reading *reading)
{
    struct umt_log_row row;
    uint64_t time_ns = 0;
    if (!parse_access(reading->log, &reading->unit, &row, &time_ns, reading->err))
        return umt_table_blame(reading->log, reading->err);
    if (!make_changes(reading, time_ns))
        return false;
    const struct range *range = umt_range_find(&reading->live, row.offset, 1);
    reading->rows++;
    reading->stray_rows += !range;
    if (!range)
        return true;
    row.object = range->name;
    row.offset -= range->address;
    row.bytes = UMT_MIN(row.bytes, range->bytes - row.offset);
    return begin_launch_if_due(reading, time_ns) && umt_builder_add(reading->builder, &row);
}

static bool report_strays(const struct reading *reading, struct umt_writer *writer)
{
    if (!reading->stray_rows)
        return true;
    if (reading->stray_rows == reading->rows)
        return umt_fail(reading->err,
                        "no address of the log lies in an object; see that both files come from "
                        "one run, and write their addresses and times alike");
    char *text = umt_format("%" PRIu64 " of the log's %" PRIu64
                            " rows lie in no object of its table, and are left out.",
                            reading->stray_rows, reading->rows);
    bool ok = umt_writer_add(writer, &(struct umt_event){UMT_EVENT_NOTE, .message = {text}},
                             reading->err);
    free(text);
    return ok;
}

static bool is_row(struct umt_table *log, bool first)
{
    return first && isxdigit((unsigned char)*umt_table_text(log, ADDRESS)) &&
           isdigit((unsigned char)*umt_table_text(log, TIME));
}

bool umt_import_addresses(const char *log_path, const char *objects_path, const char *encoding,
                          struct umt_writer *writer, struct umt_error *err)
{
    static const struct umt_table_layout layout = {
        .columns = {"address|addr", "time|time_ns|timestamp", "count", "op", "bytes|size",
                    "kernel"},
        .required = COUNT,
        .usual = OP,
        .header = "with --objects, a log begins with the line address,time",
        .is_row = is_row,
    };
    struct reading reading = {.err = err};
    bool ok = read_objects(&reading, objects_path, encoding);
    reading.log = ok ? umt_table_open(log_path, encoding, &layout, err) : NULL;
    if (reading.log) {
        reading.builder = umt_builder_open(writer, reading.log, err);
        int got;
        while ((got = umt_table_next(reading.log, err)) > 0 && take_access(&reading))
            continue;
        ok = got == 0 && make_changes(&reading, UINT64_MAX) && report_strays(&reading, writer);
    }
    ok = reading.log && umt_builder_close(reading.builder, ok);
    umt_table_close(reading.log);
    umt_vec_each (range, &reading.ranges) {
        free(range->name);
        free(range->group);
    }
    umt_vec_free(&reading.ranges);
    umt_vec_free(&reading.changes);
    umt_names_free(&reading.names);
    umt_map_free(&reading.live_names);
    free(reading.kernel);
    return ok;
}
