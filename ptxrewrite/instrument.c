#include "ptxrewrite/instrument.h"

#include "ptxrewrite/address_dependence.h"
#include "ptxrewrite/body.h"
#include "ptxrewrite/pressure.h"
#include "ptxrewrite/probe_args.h"
#include "ptxrewrite/routines.h"
#include "ptxrewrite/source_lines.h"
#include "support/size.h"

enum {
    OLDEST_VERSION = 602, /* for `activemask` */
    OLDEST_TARGET = 50,
    MATCH_TARGET = 70,
};

struct rewriter {
    struct umt_parser parser;
    struct umt_instrumented *result;
    const char *copied; /* the source before this is in the output */
    struct umt_module_names names;
    bool has_routines;
};

static void copy_up_to(struct rewriter *rewriter, const char *position)
{
    umt_text_append(&rewriter->result->ptx, rewriter->copied, position - rewriter->copied);
    rewriter->copied = position;
}

static bool is_ours(const struct umt_token *name)
{
    return umt_token_starts_with(name, UMT_ROUTINE_PREFIX);
}

static void collect_variables(struct rewriter *rewriter)
{
    umt_vec_each (name, &rewriter->parser.variables) {
        *umt_map_at(&rewriter->names.variables, umt_token_hash(name)) = true;
        if (!is_ours(name))
            umt_vec_push(&rewriter->result->variables, umt_strndup(name->text, name->length));
    }
    rewriter->parser.variables.count = 0;
}

/* They stand before the first function, since PTX wants a declaration before any call. */
static bool add_routines(struct rewriter *rewriter, struct umt_error *err)
{
    const struct umt_parser *parser = &rewriter->parser;
    struct umt_text *out = &rewriter->result->ptx;
    if (!parser->addresses_are_64_bit || parser->target < OLDEST_TARGET)
        return umt_fail(err,
                        "line %u: probes need 64-bit PTX for sm_%d or newer; rebuild with -arch",
                        parser->version.line, OLDEST_TARGET);
    if (parser->version_number < OLDEST_VERSION) {
        copy_up_to(rewriter, parser->version.text);
        umt_text_printf(out, "%d.%d", OLDEST_VERSION / 100, OLDEST_VERSION % 100);
        rewriter->copied += parser->version.length;
    }
    copy_up_to(rewriter, parser->function.start);
    umt_routines_paste(out, parser->target < MATCH_TARGET ? "peers_by_loop" : "peers_by_match");
    umt_routines_paste(out, "routines");
    if (memmem(rewriter->copied, parser->lexer.end - rewriter->copied, ".bulk", strlen(".bulk")))
        umt_routines_paste(out, "bulk_routines");
    rewriter->has_routines = true;
    return true;
}

static const char *obstacle_to_probes(const struct umt_parser *parser)
{
    const struct umt_function *kernel = &parser->function;
    uint64_t limit = parser->version_number >= 801 && parser->target >= 70 ? 32764 : 4096;
    if (umt_round_up(kernel->parameter_bytes, 8) + sizeof(struct umt_probe_args) > limit)
        return "the kernel's parameters leave no room for one more";
    umt_vec_each (statement, &kernel->statements)
        if (umt_token_is(&kernel->tokens.items[statement->first], ".global"))
            return "the kernel declares a variable that a copy of it would not share";
    return NULL;
}

/* Probes must not cost a kernel the block sizes that it could have: 64 registers allow any, and 128
 * allow 512 threads. The estimate runs high, and spilling a little beats running untraced. A light
 * kernel keeps its occupancy too, since what it spills is mostly the probes' rare work. */
static unsigned register_limit(const struct umt_parser *parser, unsigned held_by_probes)
{
    const struct umt_function *kernel = &parser->function;
    struct umt_tokens body = {kernel->tokens.items, kernel->tokens.items + kernel->tokens.count};
    bool calls = umt_tokens_find(body, "call");
    /* The device linker refuses a callee that needs more than its caller may have. */
    if (kernel->has_limits || (calls && parser->links_functions))
        return 0;
    unsigned pressure = umt_register_pressure(kernel);
    /* A grid that synchronises itself reads this, and was sized to fill the card. */
    if (pressure <= 32 && umt_tokens_find(body, "%envreg1 %envreg2"))
        return 32;
    if (!calls && pressure + held_by_probes <= 22)
        return pressure + held_by_probes <= 14 ? 32 : 40;
    return pressure <= 80 ? 64 : pressure <= 160 ? 128 : 0;
}

static void add_instrumented_heading(const struct umt_parser *parser, unsigned limit,
                                     struct umt_text *out)
{
    const struct umt_function *kernel = &parser->function;
    const char *name_end = kernel->name.text + kernel->name.length;
    const char *split = kernel->parameters_end ? kernel->parameters_end : name_end;
    umt_text_printf(out, "\n");
    umt_text_append(out, kernel->start, name_end - kernel->start);
    umt_text_printf(out, UMT_INSTRUMENTED_SUFFIX);
    umt_text_append(out, name_end, split - name_end);
    umt_text_printf(out, "%s\t.param .align 8 .b8 " UMT_ROUTINE_PREFIX "arguments[%zu]\n%s",
                    !kernel->parameters_end   ? "("
                    : kernel->parameter_bytes ? ","
                                              : "",
                    sizeof(struct umt_probe_args), kernel->parameters_end ? "" : ")");
    umt_text_append(out, split, kernel->body - 1 - split);
    if (limit)
        umt_text_printf(out, ".maxnreg %u\n", limit);
    umt_text_printf(out, "{");
}

static void add_instrumented(struct rewriter *rewriter)
{
    const struct umt_function *kernel = &rewriter->parser.function;
    const char *obstacle = obstacle_to_probes(&rewriter->parser);
    if (obstacle) {
        umt_body_skip(rewriter->result, &kernel->name, obstacle);
        return;
    }
    struct umt_text body = {0}, *out = &rewriter->result->ptx;
    unsigned held = umt_body_probe(kernel, &rewriter->names, &body, rewriter->result);
    add_instrumented_heading(&rewriter->parser, register_limit(&rewriter->parser, held), out);
    umt_text_append(out, body.chars, body.length);
    umt_text_free(&body);
}

static void rewrite_function(struct rewriter *rewriter)
{
    const struct umt_function *function = &rewriter->parser.function;
    copy_up_to(rewriter, function->is_kernel ? function->end : function->body);
    if (function->is_kernel)
        add_instrumented(rewriter);
    else
        umt_body_probe(function, &rewriter->names, &rewriter->result->ptx, rewriter->result);
    rewriter->copied = function->end;
}

static void note_if_repeatable(struct rewriter *rewriter)
{
    const struct umt_function *kernel = &rewriter->parser.function;
    struct umt_repeatable found = {0};
    if (!kernel->is_kernel ||
        !umt_addresses_follow_from_launch(kernel, &rewriter->names.variables, &found.fields))
        return;
    found.kernel = umt_strndup(kernel->name.text, kernel->name.length);
    umt_vec_push(&rewriter->result->repeatable, found);
}

/* A function serves both copies of a kernel, of which one hands over registers and one must not. */
static bool hands_over_registers_in_function(const struct umt_function *function)
{
    struct umt_tokens body = {function->tokens.items,
                              function->tokens.items + function->tokens.count};
    return !function->is_kernel && umt_tokens_find(body, "setmaxnreg");
}

static bool rewrite_module(struct rewriter *rewriter, struct umt_error *err)
{
    for (;;) {
        int found = umt_parser_next(&rewriter->parser, err);
        collect_variables(rewriter);
        if (found <= 0)
            return found == 0;
        note_if_repeatable(rewriter);
        if (!rewriter->has_routines && is_ours(&rewriter->parser.function.name))
            rewriter->result->had_probes = true;
        if (rewriter->result->had_probes)
            continue;
        if (hands_over_registers_in_function(&rewriter->parser.function))
            return umt_fail(err, "line %u: probes allow setmaxnreg only in a kernel; inline %.*s",
                            rewriter->parser.function.name.line,
                            UMT_SPELL(&rewriter->parser.function.name));
        if (!rewriter->has_routines && !add_routines(rewriter, err))
            return false;
        rewrite_function(rewriter);
    }
}

bool umt_instrument(const char *ptx, size_t length, struct umt_instrumented *result,
                    struct umt_error *err)
{
    *result = (struct umt_instrumented){0};
    if (length > UMT_PTX_MAX_BYTES)
        return umt_fail(err, "a module may have %s of PTX, and this has %s; split its source file",
                        umt_size_label(UMT_PTX_MAX_BYTES).text, umt_size_label(length).text);
    ptx = ptx ? ptx : "";
    const char *end = ptx + length;
    if (length >= 3 && memcmp(ptx, "\xef\xbb\xbf", 3) == 0)
        ptx += 3;
    while (end > ptx && end[-1] == '\0') /* a fatbin pads its entries */
        end--;

    struct rewriter rewriter = {
        .parser = umt_parser_start(ptx, end - ptx), .result = result, .copied = ptx};
    struct umt_source_lines lines = {0};
    umt_source_lines_read(&lines, ptx, end - ptx, &rewriter.names.line_keys);
    umt_source_lines_free(&lines);
    bool ok = rewrite_module(&rewriter, err);
    if (ok)
        copy_up_to(&rewriter, end);
    umt_map_free(&rewriter.names.variables);
    umt_map_free(&rewriter.names.line_keys);
    umt_parser_free(&rewriter.parser);
    return ok;
}

void umt_instrumented_free(struct umt_instrumented *result)
{
    umt_text_free(&result->ptx);
    umt_vec_each (site, &result->skipped)
        free(site->reason);
    umt_vec_free(&result->skipped);
    umt_vec_each (repeatable, &result->repeatable) {
        free(repeatable->kernel);
        umt_vec_free(&repeatable->fields);
    }
    umt_vec_free(&result->repeatable);
    umt_vec_each (name, &result->variables)
        free(*name);
    umt_vec_free(&result->variables);
}
