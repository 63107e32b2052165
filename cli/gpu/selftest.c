/* umtune selftest: real Unified Memory under each policy and past its budget, beside the model. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/terminal.h"
#include "cli/gpu/profile_path.h"
#include "cli/gpu/selftest_cases.h"
#include "cli/gpu/selftest_program.h"
#include "cli/process/child.h"
#include "driver/gpu.h"
#include "hints/ballast.h"
#include "hints/managed.h"
#include "plans/settings.h"
#include "support/columns.h"
#include "support/file.h"
#include "support/numbers.h"
#include "support/size.h"

#define LEAST_BYTES (32 * UMT_MIB)
#define MOST_BYTES (2 * UMT_GIB)

static struct {
    const char *output;
    uint64_t bytes;
    bool consents, as_program;
} chosen = {.bytes = 256 * UMT_MIB};

static const struct umt_option options[] = {
    {"y|yes", NULL, "go on without asking", .flag = &chosen.consents},
    {"o|output", "FILE", UMT_PROFILE_OUTPUT_HELP, .text = &chosen.output},
    {"size", "SIZE", "of the managed array, from 32M to 2G (default: 256M)", .size = &chosen.bytes},
    {"program", NULL, "only run the test program, once and without ballast",
     .flag = &chosen.as_program},
    {0},
};

static bool find_gpu(struct umt_gpu *gpu, struct umt_error *err)
{
    struct umt_driver cu;
    return umt_driver_start(&cu, err) && umt_gpu_describe(&cu, 0, gpu, err) &&
           umt_managed_check(&cu, 0, err);
}

static bool ask(const struct umt_gpu *gpu, struct umt_error *err)
{
    umt_warn("this fills %s with ballast and oversubscribes managed memory, which starves "
             "whatever else uses the GPU, and can hang it",
             gpu->name);
    if (chosen.consents)
        return true;
    if (!isatty(STDIN_FILENO))
        return umt_fail(err, "there is no terminal to ask on; if the GPU is yours, give --yes");
    char answer[16];
    fputs("Go on? [y/N] ", stderr);
    return (fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y')) ||
           umt_fail(err, "nothing was run");
}

static void add_figures(struct umt_columns *table, const char *source, const struct umt_cost *cost)
{
    umt_columns_left(table, source);
    umt_columns_count(table, (uint64_t)llround(cost->faults));
    umt_columns_size(table, (uint64_t)cost->h2d_bytes);
    umt_columns_count(table, (uint64_t)llround(cost->evictions));
    umt_columns_right(table, umt_duration_label(cost->seconds).text);
}

static void print_table(const struct umt_selftest *test)
{
    struct umt_columns table = {0};
    umt_columns_left(&table, "case");
    umt_columns_left(&table, "");
    const char *const titles[] = {"faults", "to the GPU", "evictions", "time"};
    for (size_t i = 0; i < UMT_COUNT(titles); i++)
        umt_columns_right(&table, titles[i]);
    umt_columns_next_row(&table);
    umt_vec_each (one, &test->cases) {
        umt_columns_left(&table, one->name);
        add_figures(&table, "measured", &one->measured);
        umt_columns_left(&table, one->agrees ? "ok" : "differs");
        umt_columns_next_row(&table);
        umt_columns_left(&table, "");
        add_figures(&table, "predicted", &one->predicted);
        umt_columns_next_row(&table);
    }
    umt_columns_print(&table, stdout);
}

static void put_figures(struct umt_json *json, const char *source, const struct umt_cost *cost)
{
    umt_json_object(json, source);
    umt_json_number(json, "faults", cost->faults);
    umt_json_number(json, "h2d_bytes", cost->h2d_bytes);
    umt_json_number(json, "evictions", cost->evictions);
    umt_json_number(json, "seconds", cost->seconds);
    umt_json_end(json);
}

static void print_json(const struct umt_selftest *test, const char *saved_path)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_count(&json, "bytes", test->bytes);
    umt_json_array(&json, "cases");
    umt_vec_each (one, &test->cases) {
        umt_json_object(&json, NULL);
        umt_json_string(&json, "name", one->name);
        umt_json_bool(&json, "agrees", one->agrees);
        umt_json_count(&json, "dropped_records", one->dropped_records);
        put_figures(&json, "measured", &one->measured);
        put_figures(&json, "predicted", &one->predicted);
        umt_json_end(&json);
    }
    umt_json_end(&json);
    umt_json_string(&json, "path", saved_path);
    umt_json_object(&json, "machine");
    umt_machine_json(&test->machine, &json);
    umt_json_end(&json);
    umt_json_end(&json);
}

static bool report(const struct umt_selftest *test, struct umt_output *profile, const char *path,
                   bool as_json, struct umt_error *err)
{
    if (test->is_fitted) {
        umt_machine_print(&test->machine, profile->stream);
        if (!umt_output_commit(profile, err))
            return false;
    }
    if (as_json)
        print_json(test, test->is_fitted ? path : NULL);
    else
        print_table(test);
    fflush(stdout);
    if (test->is_fitted)
        umt_note("fitted a paging_scale of %.3g, and saved %s", test->machine.paging_scale, path);
    else
        umt_warn("no profile was written, as the model cannot be fitted to these runs");
    size_t differing = 0;
    uint64_t dropped = 0;
    umt_vec_each (one, &test->cases) {
        differing += !one->agrees;
        dropped += one->dropped_records;
    }
    if (dropped)
        umt_warn("CUPTI dropped %" PRIu64 " records; try a smaller --size", dropped);
    return !differing ||
           umt_fail(err,
                    "%zu of %zu cases differ from the model; if nothing else used the GPU, rely "
                    "on measured runs here, such as those of `umtune tune --backend managed`",
                    differing, test->cases.count);
}

static bool test_gpu(const struct umt_call *call, const struct umt_gpu *gpu, const char *path,
                     struct umt_error *err)
{
    /* Ballast leaves a display its headroom, which the program can fill too. */
    uint64_t headroom = gpu->drives_display ? UMT_DISPLAY_HEADROOM : 0;
    uint64_t bytes = UMT_MAX(chosen.bytes, 2 * headroom + LEAST_BYTES);
    struct umt_selftest test = {.bytes = umt_round_up(bytes, 2 * UMT_BLOCK_BYTES),
                                .headroom_bytes = headroom};
    struct umt_output profile = {0};
    bool ok = umt_output_open(&profile, path, err) && umt_selftest_run(&test, err);
    snprintf(test.machine.name, sizeof test.machine.name, "%s", gpu->name);
    ok = ok && report(&test, &profile, path, call->json, err);
    umt_output_discard(&profile);
    umt_vec_free(&test.cases);
    return ok;
}

static int run(struct umt_call *call, struct umt_error *err)
{
    if (umt_managed_forbidden()) {
        umt_error_set(err, "UMTUNE_NO_MANAGED forbids managed memory on this machine; `umtune "
                           "doctor` and `umtune calibrate` need none");
        return UMT_EXIT_FAILURE;
    }
    if (chosen.bytes < LEAST_BYTES || chosen.bytes > MOST_BYTES)
        return umt_wrong_call(err, "--size must lie between 32M and 2G");
    if (chosen.as_program)
        return umt_selftest_program_run(chosen.bytes, err) ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
    struct umt_gpu gpu;
    if (!find_gpu(&gpu, err) || !ask(&gpu, err))
        return UMT_EXIT_FAILURE;
    char *path = umt_profile_path(chosen.output, gpu.name, err);
    if (!path)
        return UMT_EXIT_USAGE;
    bool ok = test_gpu(call, &gpu, path, err);
    free(path);
    return ok ? UMT_EXIT_OK : umt_failure_status();
}

const struct umt_command command_selftest = {
    .name = "selftest",
    .summary = "check real Unified Memory against the model, on a GPU of your own",
    .description = "Runs a small Unified Memory program under each policy, and with half of its "
                   "data beyond the budget. It compares faults, migrations and evictions with the "
                   "model, and fits the cost of a fault into this GPU's profile; run calibrate "
                   "first. It asks before it starts, and refuses under UMTUNE_NO_MANAGED.",
    .example = "umtune calibrate && umtune selftest",
    .options = options,
    .takes = UMT_TAKES_JSON,
    .run = run,
};
