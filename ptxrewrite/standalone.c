#include "ptxrewrite/standalone.h"

#include "ptxrewrite/access.h"
#include "ptxrewrite/routines.h"
#include "support/numbers.h"

static const char *const whole_module_words[] = {
    ".callprototype", ".calltargets", ".texref", ".surfref", ".samplerref", "isspacep.const"};

/* The compiler's own constants, which no program writes to or looks up, and the probes' own. */
static const char *const private_prefixes[] = {
    "$str", "_$_str", "__unnamed_", UMT_MATH_TABLE_PREFIX, "__const_$", UMT_ROUTINE_PREFIX};

bool umt_ptx_needs_whole_module(const char *ptx, size_t length)
{
    for (size_t i = 0; i < UMT_COUNT(whole_module_words); i++)
        if (memmem(ptx, length, whole_module_words[i], strlen(whole_module_words[i])))
            return true;
    return false;
}

static size_t index_of(const struct umt_outline *module, const struct umt_declaration *declaration)
{
    return (size_t)(declaration - module->declarations.items);
}

typedef UMT_VEC(const struct umt_declaration *) declaration_list;

/* Keeps every declaration of that name: a function may have a prototype too. */
static void keep(const struct umt_outline *module, const struct umt_declaration *last, bool *kept,
                 declaration_list *to_visit)
{
    for (size_t number = index_of(module, last) + 1; number && !kept[number - 1];) {
        const struct umt_declaration *declaration = &module->declarations.items[number - 1];
        kept[number - 1] = true;
        if (declaration->kind == UMT_DECLARES_KERNEL || declaration->kind == UMT_DECLARES_FUNCTION)
            umt_vec_push(to_visit, declaration);
        number = declaration->same_name_from;
    }
}

/* Returns why the kernel cannot leave its module, or NULL. */
static const char *keep_reachable(const struct umt_outline *module,
                                  const struct umt_declaration *kernel, bool *kept)
{
    const char *obstacle = NULL;
    declaration_list to_visit = {0};
    keep(module, kernel, kept, &to_visit);
    while (to_visit.count) {
        struct umt_references references =
            umt_outline_references(module, to_visit.items[--to_visit.count]);
        umt_vec_each (declaration, &references.list)
            keep(module, *declaration, kept, &to_visit);
        umt_vec_free(&references.list);
        if (references.takes_function_address)
            obstacle = "it takes the address of a function; build it with `umtune nvcc`";
        if (references.declares_variable)
            obstacle = "it declares a variable that a copy of it would not share";
    }
    umt_vec_free(&to_visit);
    return obstacle;
}

static void append_line_breaks(struct umt_text *out, size_t count)
{
    char breaks[256];
    memset(breaks, '\n', sizeof breaks);
    for (size_t done = 0; done < count; done += sizeof breaks)
        umt_text_append(out, breaks, UMT_MIN(count - done, sizeof breaks));
}

/* A declaration stays if any of its names is kept. */
static void append_kept(const struct umt_outline *module, const bool *kept, struct umt_text *out)
{
    const char *copied = module->start;
    const struct umt_declaration *all = module->declarations.items;
    for (size_t i = 0, count = module->declarations.count; i < count;) {
        const struct umt_declaration *first = &all[i];
        bool stays = false;
        for (; i < count && all[i].start == first->start; i++)
            stays |= kept[i];
        if (stays)
            continue;
        umt_text_append(out, copied, first->start - copied);
        append_line_breaks(out, first->last_line - first->first_line);
        copied = first->end;
    }
    umt_text_append(out, copied, module->end - copied);
}

bool umt_standalone_extract(const struct umt_outline *module, const char *kernel,
                            struct umt_text *ptx, struct umt_error *err)
{
    const struct umt_declaration *entry = umt_outline_find(module, kernel, strlen(kernel));
    if (!entry || entry->kind != UMT_DECLARES_KERNEL)
        return umt_fail(err, "its module's PTX lacks it; build it with `umtune nvcc`");
    bool *kept = umt_calloc(module->declarations.count, sizeof *kept);
    const char *obstacle = keep_reachable(module, entry, kept);
    const size_t before = ptx->length;
    if (!obstacle)
        append_kept(module, kept, ptx);
    free(kept);
    if (!obstacle && umt_ptx_needs_whole_module(ptx->chars + before, ptx->length - before))
        obstacle = "it calls through a pointer, or uses a texture reference, and its module could "
                   "not be loaded with probes; set CUDA_HOME, or build it with `umtune nvcc`";
    return !obstacle || umt_fail(err, "%s", obstacle);
}

/* Whether it is the program's, and so stays in the program's module. */
static bool is_borrowed(const struct umt_declaration *variable)
{
    if (variable->kind != UMT_DECLARES_GLOBAL)
        return variable->kind == UMT_DECLARES_CONSTANT;
    const char *after_name = variable->name.text + variable->name.length;
    bool holds_address = memchr(after_name, '(', variable->end - after_name); /* generic(name) */
    for (size_t i = 0; !holds_address && i < UMT_COUNT(private_prefixes); i++)
        if (umt_token_starts_with(&variable->name, private_prefixes[i]))
            return false;
    return true;
}

/* Returns the last token of: ".loc" n n n { "," name ( label [ "+" n ] | n n n ) } */
static struct umt_token skip_location(struct umt_lexer *lexer, struct umt_token last)
{
    for (unsigned owed = 0;; owed -= owed > 0) {
        struct umt_lexer ahead = *lexer;
        struct umt_token token = umt_lexer_next(&ahead);
        if (umt_token_is(&token, ","))
            owed = 3;
        if (!owed && token.kind != UMT_TOKEN_NUMBER && !umt_token_is(&token, "+"))
            return last;
        *lexer = ahead;
        last = token;
    }
}

/* Leaves out debug information, whose sections are gone. Constants are read where they lie in the
 * program's module, and to this one that is global memory. */
static void append_code(struct umt_text *out, const char *start, const char *end)
{
    struct umt_lexer lexer = umt_lexer_start(start, end - start);
    struct umt_token previous = {0};
    for (struct umt_token token; (token = umt_lexer_next(&lexer)).length; previous = token) {
        const char *from = token.text, *replacement = "";
        if (token.kind == UMT_TOKEN_INVALID)
            break;
        if (umt_token_is(&token, ".const"))
            replacement = umt_token_is(&previous, "ld") ? ".global.nc" : ".global";
        else if (umt_token_is(&token, ".loc"))
            token = skip_location(&lexer, token);
        else
            continue;
        umt_text_append(out, start, from - start);
        umt_text_printf(out, "%s", replacement);
        start = token.text + token.length;
    }
    umt_text_append(out, start, end - start);
}

/* The same for what comes before the first declaration: `.target sm_90, debug`. */
static void append_header(struct umt_text *out, const char *start, const char *end)
{
    struct umt_lexer lexer = umt_lexer_start(start, end - start);
    struct umt_token previous = {0};
    for (struct umt_token token; (token = umt_lexer_next(&lexer)).length; previous = token) {
        if (umt_token_is(&previous, ",") && umt_token_is(&token, "debug")) {
            umt_text_append(out, start, previous.text - start);
            start = token.text + token.length;
            break;
        }
    }
    umt_text_append(out, start, end - start);
}

/* Each variable becomes a register of its name that holds its address, so its uses need no change.
 */
static void append_function(const struct umt_outline *module,
                            const struct umt_declaration *function, struct umt_names *table,
                            struct umt_text *out)
{
    umt_text_append(out, function->start, function->body - function->start);
    struct umt_references references = umt_outline_references(module, function);
    umt_vec_each (variable, &references.list) {
        if (!is_borrowed(*variable))
            continue;
        char *name = umt_strndup((*variable)->name.text, (*variable)->name.length);
        umt_text_printf(out, "\n\t.reg .b64 %s;\n\tld.const.u64 %s, [" UMT_VARIABLE_TABLE "+%zu];",
                        name, name, umt_names_intern(table, name) * sizeof(uint64_t));
        free(name);
    }
    umt_vec_free(&references.list);
    append_code(out, function->body, function->end);
}

static bool is_instrumented(const struct umt_token *name)
{
    const size_t length = strlen(UMT_INSTRUMENTED_SUFFIX);
    return name->length > length &&
           memcmp(name->text + name->length - length, UMT_INSTRUMENTED_SUFFIX, length) == 0;
}

/* Appends all from the first declaration on. False if the kernel has no instrumented copy. */
static bool append_declarations(const struct umt_outline *module, struct umt_names *table,
                                struct umt_text *out)
{
    bool has_kernel = false;
    const char *copied = module->declarations.items[0].start;
    umt_vec_each (declaration, &module->declarations) {
        if (declaration->start < copied)
            continue; /* another name of the last */
        umt_text_append(out, copied, declaration->start - copied);
        copied = declaration->end;
        bool is_kernel = declaration->kind == UMT_DECLARES_KERNEL;
        if (is_borrowed(declaration) || (is_kernel && !is_instrumented(&declaration->name)))
            continue;
        has_kernel |= is_kernel;
        if (declaration->body)
            append_function(module, declaration, table, out);
        else
            umt_text_append(out, declaration->start, declaration->end - declaration->start);
    }
    umt_text_append(out, copied, module->end - copied);
    return has_kernel;
}

static bool detach(const struct umt_outline *module, struct umt_instrumented *result,
                   struct umt_error *err)
{
    struct umt_names table = {0};
    struct umt_text rest = {0};
    bool ok = module->declarations.count && append_declarations(module, &table, &rest);
    if (ok) {
        append_header(&result->ptx, module->start, module->declarations.items[0].start);
        if (table.count)
            umt_text_printf(&result->ptx, ".const .align 8 .u64 " UMT_VARIABLE_TABLE "[%zu];\n",
                            table.count);
        umt_text_append(&result->ptx, rest.chars, rest.length);
    }
    umt_vec_each (name, &result->variables)
        free(*name);
    result->variables.count = 0;
    for (size_t i = 0; i < table.count; i++)
        umt_vec_push(&result->variables, umt_strdup(table.names[i]));
    umt_names_free(&table);
    umt_text_free(&rest);
    size_t skipped = result->skipped.count;
    return ok || umt_fail(err, "%s",
                          skipped ? result->skipped.items[skipped - 1].reason
                                  : "it has no code that umtune can probe");
}

bool umt_standalone_instrument(const char *ptx, size_t length, struct umt_instrumented *result,
                               struct umt_error *err)
{
    if (!umt_instrument(ptx, length, result, err))
        return false;
    struct umt_text probed = result->ptx;
    result->ptx = (struct umt_text){0};
    struct umt_outline module;
    bool ok =
        umt_outline_read(&module, probed.chars, probed.length, err) && detach(&module, result, err);
    umt_outline_free(&module);
    umt_text_free(&probed);
    return ok;
}
