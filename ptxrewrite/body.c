#include "ptxrewrite/body.h"

#include "ptxrewrite/bulk.h"
#include "support/numbers.h"

/* Statements from a label to the last branch back to it. */
struct loop {
    size_t head, tail;
};

struct walk {
    const struct umt_function *function;
    struct umt_instrumented *result;
    struct umt_ptx_symbols symbols;
    struct umt_batch batch;
    UMT_VEC(struct loop) loops; /* the outermost, in order */
    const struct umt_map *line_keys;
    uint32_t line_key;
    bool in_loop;
    bool calls_functions;
};

static struct umt_tokens statement_at(const struct walk *walk, size_t index)
{
    return umt_statement_tokens(walk->function, &walk->function->statements.items[index]);
}

static void note_loop(struct walk *walk, struct loop loop)
{
    for (; walk->loops.count; walk->loops.count--) {
        const struct loop *last = &walk->loops.items[walk->loops.count - 1];
        if (last->tail < loop.head)
            break;
        loop.head = UMT_MIN(loop.head, last->head);
    }
    umt_vec_push(&walk->loops, loop);
}

/* What is found here only guides the sampling, so labels hidden by a scope do no harm. */
static void survey(struct walk *walk)
{
    struct umt_map labels = {0};
    for (size_t i = 0; i < walk->function->statements.count; i++) {
        enum umt_statement_kind kind = walk->function->statements.items[i].kind;
        if (kind == UMT_STATEMENT_LABEL)
            *umt_map_at(&labels, umt_token_hash(statement_at(walk, i).begin)) = i;
        if (kind != UMT_STATEMENT_INSTRUCTION)
            continue;
        struct umt_instruction instruction = umt_instruction_at(walk->function, i);
        walk->calls_functions |= umt_token_is(instruction.opcode, "call");
        if (!umt_token_is(instruction.opcode, "bra"))
            continue;
        const uint64_t *head = umt_map_find(&labels, umt_token_hash(instruction.operands.begin));
        if (head)
            note_loop(walk, (struct loop){*head, i});
    }
    umt_map_free(&labels);
}

void umt_body_skip(struct umt_instrumented *result, const struct umt_token *what, const char *why)
{
    char *reason = umt_format("%.*s: %s", (int)UMT_MIN(what->length, 200), what->text, why);
    umt_vec_push(&result->skipped, (struct umt_skipped_site){what->line, reason});
}

static bool ends_batch(const struct umt_instruction *instruction, enum umt_opcode_class class)
{
    /* No call may come between the storing of parameters and the call or return that uses them. */
    return class == UMT_OPCODE_FLOW || class == UMT_OPCODE_UNKNOWN ||
           (class == UMT_OPCODE_STORE &&
            umt_tokens_find(instruction->modifiers, ".param .param::func"));
}

static void visit_bulk_copy(struct walk *walk, const struct umt_instruction *copy, const char *end)
{
    const char *why = umt_bulk_probe(&walk->batch, copy, &walk->symbols, walk->line_key, end);
    if (why)
        umt_body_skip(walk->result, copy->opcode, why);
    else
        walk->result->sites++;
}

static void visit_instruction(struct walk *walk, struct umt_tokens statement)
{
    struct umt_instruction instruction = umt_instruction_split(statement);
    enum umt_opcode_class class = umt_opcode_class(instruction.opcode);
    if (ends_batch(&instruction, class))
        umt_batch_flush(&walk->batch, statement.begin->text);

    /* Probes need registers in every warp, so all keep those that they were launched with. */
    if (umt_token_is(instruction.opcode, "setmaxnreg"))
        walk->batch.copied = statement.end[-1].text + 1;

    if (umt_is_bulk_copy(&instruction)) {
        visit_bulk_copy(walk, &instruction, statement.end[-1].text + 1);
        return;
    }

    struct umt_ptx_site site;
    const char *why;
    enum umt_ptx_site_verdict verdict =
        umt_ptx_site_find(&instruction, class, &walk->symbols, &site, &why);
    if (verdict == UMT_SITE_SKIPPED)
        umt_body_skip(walk->result, instruction.opcode, why);
    if (verdict == UMT_SITE_FOUND) {
        site.looped = walk->in_loop;
        site.source = walk->line_key;
        walk->batch.in_step &= !walk->in_loop;
        umt_batch_add(&walk->batch, &site, statement.begin->text);
        walk->result->sites++;
    }

    struct umt_tokens written = umt_instruction_operand(&instruction, 0);
    if (walk->batch.site_count && !umt_token_is(written.begin, "["))
        for (const struct umt_token *token = written.begin; token < written.end; token++)
            umt_batch_forget(&walk->batch, token);
}

static void visit(struct walk *walk, size_t index)
{
    struct umt_tokens statement = statement_at(walk, index);
    switch (walk->function->statements.items[index].kind) {
    case UMT_STATEMENT_BRACE:
        umt_batch_forget(&walk->batch, NULL); /* a name may mean another register now */
        if (index + 1 == walk->function->statements.count)
            umt_batch_flush(&walk->batch, statement.begin->text);
        break;
    case UMT_STATEMENT_LABEL:
        umt_batch_flush(&walk->batch, statement.begin->text);
        break;
    case UMT_STATEMENT_DIRECTIVE:
        if (umt_token_is(statement.begin, ".reg")) {
            umt_ptx_symbols_declare(&walk->symbols, statement);
            umt_batch_forget(&walk->batch, NULL);
        } else if (umt_token_is(statement.begin, ".param")) {
            umt_batch_flush(&walk->batch, statement.begin->text);
        } else if (umt_token_is(statement.begin, ".loc")) {
            const uint64_t *key = umt_map_find(walk->line_keys, (uintptr_t)statement.begin->text);
            walk->line_key = key ? (uint32_t)*key : 0;
        }
        break;
    case UMT_STATEMENT_INSTRUCTION:
        visit_instruction(walk, statement);
        break;
    }
}

static void visit_all(struct walk *walk)
{
    size_t next_loop = 0;
    for (size_t i = 0; i < walk->function->statements.count; i++) {
        visit(walk, i);
        if (next_loop == walk->loops.count)
            continue;
        if (i == walk->loops.items[next_loop].head) {
            walk->in_loop = true;
        } else if (i == walk->loops.items[next_loop].tail) {
            walk->in_loop = false;
            next_loop++;
        }
    }
    umt_batch_flush(&walk->batch, walk->function->end);
}

unsigned umt_body_probe(const struct umt_function *function, const struct umt_module_names *names,
                        struct umt_text *out, struct umt_instrumented *result)
{
    struct walk walk = {.function = function,
                        .result = result,
                        .line_keys = &names->line_keys,
                        .symbols.variables = &names->variables,
                        .symbols.origins = umt_origins_read(function),
                        .batch = {.out = out,
                                  .copied = function->body,
                                  .in_kernel = function->is_kernel,
                                  .in_step = true}};
    size_t length_before = out->length, sites_before = result->sites;
    const struct umt_token *parameters = function->register_parameters.items;
    if (parameters)
        umt_ptx_symbols_declare(
            &walk.symbols,
            (struct umt_tokens){parameters, parameters + function->register_parameters.count});
    survey(&walk);
    umt_batch_prologue(&walk.batch, walk.calls_functions);
    visit_all(&walk);
    if (!function->is_kernel && result->sites == sites_before) {
        out->length = length_before;
        umt_text_append(out, function->body, function->end - function->body);
    }
    umt_vec_free(&walk.loops);
    umt_ptx_symbols_free(&walk.symbols);
    return 2 * walk.batch.most_groups;
}
