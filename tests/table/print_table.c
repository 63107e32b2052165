/* Prints a table as JSON, for test_table.py. */
#include "support/json.h"
#include "support/numbers.h"
#include "workloads/common/workload.h"
#include "workloads/table/table.h"

static void print_table(const struct umt_table *table)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_array(&json, "names");
    for (size_t column = 0; column < table->columns; column++)
        umt_json_string(&json, NULL, table->names[column]);
    umt_json_end(&json);
    umt_json_array(&json, "rows");
    for (size_t row = 0; row < table->rows; row++) {
        umt_json_array(&json, NULL);
        for (size_t column = 0; column < table->columns; column++)
            umt_json_number(&json, NULL, table->values[row * table->columns + column]);
        umt_json_end(&json);
    }
    umt_json_end(&json);
    umt_notes_json(&json);
    umt_json_end(&json);
}

int main(int argc, char **argv)
{
    const char *columns[2] = {0};
    struct umt_table_opts opts = {.columns = columns};
    const struct umt_option options[] = {
        UMT_TABLE_SETTINGS(opts),
        {"row-names", "auto|yes|no", "", .choice = &opts.row_names},
        {"ignore", "COL,...", "", .text = &opts.ignored},
        {"transpose", NULL, "", .flag = &opts.transpose},
        {"x", "COL", "", .text = &columns[0]},
        {"y", "COL", "", .text = &columns[1]},
        {0},
    };
    const struct umt_command command = {
        .name = "print_table", .options = options, .operand = "TABLE"};
    struct umt_workload work = umt_workload_parse(&command, argc, argv);
    opts.column_count = columns[0] ? UMT_COUNT(columns) : 0;

    struct umt_table table;
    struct umt_error err;
    if (!umt_table_read(work.input, &opts, &table, &err))
        umt_die("%s", err.message);
    print_table(&table);
    umt_table_free(&table);
    return umt_workload_finish();
}
