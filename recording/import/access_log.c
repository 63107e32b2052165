/* access_log.c: a log whose rows are allocations, launches and accesses to named objects. */
#include "recording/import/builder.h"
#include "recording/import/import.h"
#include "support/numbers.h"

enum column { OP, OBJECT, OFFSET, BYTES, GROUP, COUNT };
static const char *const op_names[] = {"read",      "write", "atomic", "cpu-read",
                                       "cpu-write", "alloc", "free",   "launch"};

static size_t op_of(const struct umt_table *log)
{
    return umt_table_word(log, OP, op_names, UMT_COUNT(op_names));
}

static bool is_row(struct umt_table *log, bool first)
{
    size_t op = op_of(log);
    return first ? op == UMT_LOG_ALLOC || op == UMT_LOG_LAUNCH : op < UMT_COUNT(op_names);
}

static const struct umt_table_layout layout = {
    .columns = {"op", "object", "offset", "bytes", "group", "count"},
    .required = GROUP,
    .usual = COUNT,
    .header = "an access log begins with the line op,object,offset,bytes,group. A log of addresses "
              "and times needs --objects",
    .is_row = is_row,
};

static bool parse_row(struct umt_table *log, struct umt_log_row *row, struct umt_error *err)
{
    size_t op = op_of(log);
    if (op == UMT_COUNT(op_names))
        return umt_fail(err,
                        "'%.40s' is no op; use alloc, free, launch, read, write, atomic, cpu-read "
                        "or cpu-write, or begin a comment with #",
                        umt_table_text(log, OP));
    if (!umt_table_check_name(log, OBJECT, err) || !umt_table_check_name(log, GROUP, err))
        return false;
    *row = (struct umt_log_row){
        .op = op, .object = umt_table_text(log, OBJECT), .group = "", .count = 1};
    if (!*row->object)
        return umt_fail(err, "the row has no name; give one in the column object");
    if (op == UMT_LOG_FREE || op == UMT_LOG_LAUNCH)
        return true;
    if (umt_table_spills(log, BYTES, GROUP))
        return umt_fail(err, "the digits under group seem to belong to bytes; write numbers "
                             "without commas, or in double quotes");
    if (op != UMT_LOG_ALLOC)
        return umt_table_number(log, OFFSET, &row->offset, err) &&
               umt_table_number(log, BYTES, &row->bytes, err) &&
               (umt_table_lacks(log, COUNT) || umt_table_number(log, COUNT, &row->count, err));
    if (!umt_table_lacks(log, GROUP))
        row->group = umt_table_text(log, GROUP);
    return umt_table_number(log, BYTES, &row->bytes, err);
}

bool umt_import_log(const char *log_path, const char *encoding, struct umt_writer *writer,
                    struct umt_error *err)
{
    struct umt_table *log = umt_table_open(log_path, encoding, &layout, err);
    if (!log)
        return false;
    struct umt_builder *builder = umt_builder_open(writer, log, err);
    struct umt_log_row row;
    int got;
    while ((got = umt_table_next(log, err)) > 0)
        if (parse_row(log, &row, err) ? !umt_builder_add(builder, &row)
                                      : !umt_table_blame(log, err))
            break;
    bool ok = umt_builder_close(builder, got == 0);
    umt_table_close(log);
    return ok;
}
