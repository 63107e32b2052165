#include "ptxrewrite/pressure.h"

#include "ptxrewrite/access.h"
#include "support/numbers.h"

struct lifetime {
    uint32_t first, last; /* statements */
    unsigned words;
};

struct survey {
    struct umt_ptx_symbols symbols;
    struct umt_map by_name; /* the index in `lifetimes`, plus 1 */
    UMT_VEC(struct lifetime) lifetimes;
};

static void mention(struct survey *survey, const struct umt_token *name, uint32_t statement,
                    bool is_constant)
{
    unsigned bits = umt_ptx_symbols_register_bits(&survey->symbols, name);
    if (bits < 8)
        return;
    uint64_t *number = umt_map_at(&survey->by_name, umt_token_hash(name));
    if (!*number) {
        unsigned words = is_constant ? 0 : umt_ceil_div(bits, 32);
        umt_vec_push(&survey->lifetimes, (struct lifetime){statement, statement, words});
        *number = survey->lifetimes.count;
    }
    survey->lifetimes.items[*number - 1].last = statement;
}

static void survey_statement(struct survey *survey, struct umt_tokens statement, uint32_t index)
{
    /* A kernel's parameters stay in the constant bank. */
    bool is_constant = umt_tokens_find(statement, ".param cvta");
    for (const struct umt_token *token = statement.begin; token < statement.end; token++)
        if (token->kind == UMT_TOKEN_NAME)
            mention(survey, token, index, is_constant);
}

unsigned umt_register_pressure(const struct umt_function *function)
{
    struct survey survey = {0};
    size_t count = function->statements.count;
    for (size_t i = 0; i < count; i++) {
        struct umt_tokens statement =
            umt_statement_tokens(function, &function->statements.items[i]);
        if (umt_token_is(statement.begin, ".reg"))
            umt_ptx_symbols_declare(&survey.symbols, statement);
        else if (function->statements.items[i].kind == UMT_STATEMENT_INSTRUCTION)
            survey_statement(&survey, statement, i);
    }
    int *changes = umt_calloc(count, sizeof *changes);
    umt_vec_each (lifetime, &survey.lifetimes) {
        changes[lifetime->first] += (int)lifetime->words;
        changes[lifetime->last] -= (int)lifetime->words;
    }
    int live = 0, most = 0;
    for (size_t i = 0; i < count; i++) {
        live += changes[i];
        most = UMT_MAX(most, live);
    }
    free(changes);
    umt_vec_free(&survey.lifetimes);
    umt_map_free(&survey.by_name);
    umt_map_free(&survey.symbols.registers);
    return most;
}
