/* ptx.c: umtune ptx, which adds probes to a PTX file, as `record` does to a program's modules. */
#include "cli/commands/commands.h"
#include "cli/common/recordings.h"
#include "ptxrewrite/instrument.h"
#include "support/file.h"
#include "support/json.h"

static const char *output_path;

static void put_repeatable(struct umt_json *json, const struct umt_repeatable *repeatable)
{
    umt_json_object(json, NULL);
    umt_json_string(json, "kernel", repeatable->kernel);
    umt_json_array(json, "parameters");
    umt_vec_each (field, &repeatable->fields)
        if (field == repeatable->fields.items || field[-1].parameter != field->parameter)
            umt_json_count(json, NULL, field->parameter);
    umt_json_end(json);
    umt_json_array(json, "fields");
    umt_vec_each (field, &repeatable->fields) {
        umt_json_object(json, NULL);
        umt_json_count(json, "parameter", field->parameter);
        umt_json_count(json, "offset", field->begin);
        if (field->end != UMT_WHOLE_PARAMETER)
            umt_json_count(json, "bytes", field->end - field->begin);
        umt_json_end(json);
    }
    umt_json_end(json);
    umt_json_end(json);
}

static void print_json(const struct umt_instrumented *result)
{
    struct umt_json json = {.out = stdout};
    umt_json_object(&json, NULL);
    umt_json_count(&json, "sites", result->sites);
    umt_json_array(&json, "skipped");
    umt_vec_each (site, &result->skipped) {
        umt_json_object(&json, NULL);
        umt_json_count(&json, "line", site->line);
        umt_json_string(&json, "reason", site->reason);
        umt_json_end(&json);
    }
    umt_json_end(&json);
    umt_json_array(&json, "repeatable");
    umt_vec_each (repeatable, &result->repeatable)
        put_repeatable(&json, repeatable);
    umt_json_end(&json);
    umt_json_bool(&json, "had_probes", result->had_probes);
    umt_json_end(&json);
}

/* On standard error, as the PTX may be going to standard output. */
static void print_summary(const char *path, const struct umt_instrumented *result)
{
    umt_vec_each (site, &result->skipped)
        fprintf(stderr, "%s:%zu: no probe for %s\n", path, site->line, site->reason);
    if (result->had_probes)
        fprintf(stderr, "%s has probes already, and was copied\n", path);
    else
        fprintf(stderr, "%s: sites probed: %zu, skipped: %zu\n", path, result->sites,
                result->skipped.count);
}

static bool rewrite(const char *path, struct umt_instrumented *result, struct umt_error *err)
{
    struct umt_text source = {0};
    bool ok = umt_file_read(path, UMT_PTX_MAX_BYTES, &source, err) &&
              (umt_instrument(source.chars, source.length, result, err) ||
               umt_fail(err, "%s: %s", path, err->message));
    umt_text_free(&source);
    return ok;
}

static int run_ptx(struct umt_call *call, struct umt_error *err)
{
    if (!output_path)
        return umt_wrong_call(err, "name the file to write, with -o OUT.ptx");
    if (!umt_spares_inputs(call, output_path, err))
        return UMT_EXIT_USAGE;
    const char *path = call->files.items[0];
    struct umt_instrumented result = {0};
    struct umt_output output = {0};
    bool ok = rewrite(path, &result, err) && umt_output_open(&output, output_path, err);
    if (ok) {
        fwrite(result.ptx.chars, 1, result.ptx.length, output.stream);
        ok = umt_output_commit(&output, err);
    }
    if (ok && call->json)
        print_json(&result);
    else if (ok)
        print_summary(path, &result);
    umt_output_discard(&output);
    umt_instrumented_free(&result);
    return ok ? UMT_EXIT_OK : UMT_EXIT_FAILURE;
}

const struct umt_command command_ptx = {
    .name = "ptx",
    .summary = "add probes to a PTX file, and list what cannot be probed",
    .operands = "IN.ptx",
    .description = "Each kernel stays as it is, and gains a copy with probes that `umtune record` "
                   "launches in its place.",
    .example = "nvcc -ptx kernels.cu && umtune ptx kernels.ptx -o probed.ptx",
    .options =
        (const struct umt_option[]){
            {"o|output", "OUT.ptx", "the file to write", .text = &output_path},
            {0},
        },
    .takes = UMT_TAKES_FILE | UMT_TAKES_JSON,
    .run = run_ptx,
};
