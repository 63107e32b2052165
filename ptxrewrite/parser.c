#include "ptxrewrite/parser.h"

#include "support/numbers.h"

#define SYSTEM_CALLS "vprintf malloc free __assertfail"

static struct umt_token take(struct umt_parser *parser)
{
    struct umt_token token = parser->token;
    parser->token = umt_lexer_next(&parser->lexer);
    return token;
}

static bool at(const struct umt_parser *parser, const char *text)
{
    return umt_token_is(&parser->token, text);
}

static bool accept(struct umt_parser *parser, const char *text)
{
    return at(parser, text) && take(parser).length;
}

static bool stuck(const struct umt_parser *parser)
{
    return parser->token.kind == UMT_TOKEN_END || parser->token.kind == UMT_TOKEN_INVALID;
}

static bool expected(const struct umt_parser *parser, const char *what, struct umt_error *err)
{
    const struct umt_token *token = &parser->token;
    if (token->kind == UMT_TOKEN_END)
        return umt_fail(err, "line %u: expected %s, but the text ends; is it cut short?",
                        token->line, what);
    if (token->kind != UMT_TOKEN_INVALID && token->kind != UMT_TOKEN_STRING)
        return umt_fail(err, "line %u: expected %s before '%.*s'", token->line, what,
                        (int)UMT_MIN(token->length, 60), token->text);
    if (token->text[0] == '"' || token->text[0] == '/')
        return umt_fail(err, "line %u: expected %s before a string or an open comment", token->line,
                        what);
    return umt_fail(err, "line %u: byte 0x%02x is not PTX text; `nvcc -ptx` writes PTX",
                    token->line, (unsigned char)token->text[0]);
}

static unsigned leading_number(const char *text, const char *end)
{
    unsigned value = 0;
    for (; text < end && *text >= '0' && *text <= '9' && value < 10000; text++)
        value = value * 10 + (*text - '0');
    return value;
}

/* header = ".version" major "." minor ".target" name { "," name } */
static bool parse_header(struct umt_parser *parser, struct umt_error *err)
{
    if (!accept(parser, ".version") || parser->token.kind != UMT_TOKEN_NUMBER)
        return expected(parser, "'.version N.N', with which PTX begins,", err);
    parser->version = take(parser);
    const char *text = parser->version.text, *end = text + parser->version.length;
    const char *dot = memchr(text, '.', end - text);
    parser->version_number = leading_number(text, end) * 100;
    parser->version_number += dot ? leading_number(dot + 1, end) : 0;
    if (!accept(parser, ".target"))
        return expected(parser, "'.target'", err);
    do {
        if (parser->token.kind != UMT_TOKEN_NAME)
            return expected(parser, "an architecture", err);
        struct umt_token name = take(parser);
        const char *underscore = memchr(name.text, '_', name.length);
        if (underscore && !parser->target)
            parser->target = leading_number(underscore + 1, name.text + name.length);
    } while (accept(parser, ","));
    return true;
}

static bool skip_brackets(struct umt_parser *parser, const char *open, const char *close,
                          struct umt_error *err)
{
    size_t depth = 0;
    do {
        if (stuck(parser))
            return expected(parser, "a closing bracket", err);
        depth += at(parser, open);
        depth -= at(parser, close);
        take(parser);
    } while (depth);
    return true;
}

/* variables = ".global" { modifier } name [ size ] [ "=" value ] { "," ... } ";" */
static bool parse_variables(struct umt_parser *parser, bool external, struct umt_error *err)
{
    bool in_memory = !external, wants_name = true;
    while (!accept(parser, ";")) {
        if (stuck(parser))
            return expected(parser, "';'", err);
        if (at(parser, "(") || at(parser, "{")) {
            bool round = at(parser, "(");
            if (!skip_brackets(parser, round ? "(" : "{", round ? ")" : "}", err))
                return false;
            continue;
        }
        struct umt_token token = take(parser);
        in_memory &= !umt_token_among(&token, ".texref .surfref .samplerref");
        if (token.kind == UMT_TOKEN_NAME && wants_name && in_memory)
            umt_vec_push(&parser->variables, token);
        wants_name = token.kind != UMT_TOKEN_NAME && (wants_name || umt_token_is(&token, ","));
    }
    return true;
}

/* parameter = ".param" [ ".align" n ] type [ ".ptr" ... ] name [ "[" n "]" ] */
static bool parse_parameter(struct umt_parser *parser, struct umt_error *err)
{
    uint64_t element = 0, alignment = 0, count = 1;
    struct umt_token previous = {0}, name = {0};
    bool is_register = at(parser, ".reg");
    while (!at(parser, ",") && !at(parser, ")")) {
        if (stuck(parser))
            return expected(parser, "')'", err);
        struct umt_token token = take(parser);
        if (is_register)
            umt_vec_push(&parser->function.register_parameters, token);
        int64_t number;
        if (!umt_token_integer(&token, &number))
            element = element ? element : umt_token_type_bytes(&token);
        else if (umt_token_is(&previous, "["))
            count = UMT_MIN(number, INT32_MAX);
        else if (!element)
            alignment = UMT_MIN(number, INT32_MAX);
        name = token.kind == UMT_TOKEN_NAME ? token : name;
        previous = token;
    }
    umt_vec_push(&parser->function.parameter_names, name);
    element = element ? element : sizeof(uint64_t);
    uint64_t *bytes = &parser->function.parameter_bytes;
    *bytes = umt_round_up(*bytes, UMT_MAX(alignment, element)) + element * count;
    return true;
}

/* parameters = "(" [ parameter { "," parameter } ] ")" */
static bool parse_parameters(struct umt_parser *parser, struct umt_error *err)
{
    take(parser);
    while (!at(parser, ")")) {
        if (!parse_parameter(parser, err))
            return false;
        accept(parser, ",");
    }
    parser->function.parameters_end = take(parser).text;
    return true;
}

static bool keep(struct umt_parser *parser, struct umt_error *err)
{
    if (stuck(parser))
        return expected(parser, "the rest of the function", err);
    if (parser->function.tokens.count == UMT_FUNCTION_MAX_TOKENS)
        return umt_fail(err, "line %u: a function may have at most %u tokens; inline less",
                        parser->token.line, UMT_FUNCTION_MAX_TOKENS);
    umt_vec_push(&parser->function.tokens, take(parser));
    return true;
}

static bool keep_through_semicolon(struct umt_parser *parser, struct umt_error *err)
{
    while (!at(parser, ";"))
        if (!keep(parser, err))
            return false;
    return keep(parser, err);
}

/* location = ".loc" n n n { "," name ( label [ "+" n ] | n n n ) }, with no semicolon */
static bool keep_location(struct umt_parser *parser, struct umt_error *err)
{
    for (;;) {
        unsigned tokens = parser->token.kind == UMT_TOKEN_NUMBER || at(parser, "+") ? 1
                          : at(parser, ",")                                         ? 3
                                                                                    : 0;
        if (!tokens)
            return true;
        while (tokens--)
            if (!keep(parser, err))
                return false;
    }
}

/* statement = "{" | "}" | name ":" | location | directive ... ";" | [ guard ] opcode ... ";" */
static bool parse_statement(struct umt_parser *parser, enum umt_statement_kind *kind,
                            struct umt_error *err)
{
    struct umt_token first = parser->token;
    if (first.kind == UMT_TOKEN_DOTTED || at(parser, ";")) {
        *kind = UMT_STATEMENT_DIRECTIVE;
        if (umt_token_among(&first, ".loc .file"))
            return keep(parser, err) && keep_location(parser, err) &&
                   (parser->token.kind != UMT_TOKEN_STRING ||
                    (keep(parser, err) && keep_location(parser, err)));
        return keep_through_semicolon(parser, err);
    }
    if (at(parser, "{") || at(parser, "}")) {
        *kind = UMT_STATEMENT_BRACE;
        return keep(parser, err);
    }
    bool guarded = at(parser, "@");
    if (guarded) {
        if (!keep(parser, err) || (at(parser, "!") && !keep(parser, err)))
            return false;
        if (parser->token.kind != UMT_TOKEN_NAME)
            return expected(parser, "a predicate", err);
        if (!keep(parser, err))
            return false;
    }
    if (parser->token.kind != UMT_TOKEN_NAME)
        return expected(parser, "an instruction or '}'", err);
    if (!keep(parser, err))
        return false;
    *kind = !guarded && at(parser, ":") ? UMT_STATEMENT_LABEL : UMT_STATEMENT_INSTRUCTION;
    return *kind == UMT_STATEMENT_LABEL ? keep(parser, err) : keep_through_semicolon(parser, err);
}

/* body = "{" { statement } "}" */
static bool parse_body(struct umt_parser *parser, struct umt_error *err)
{
    struct umt_function *function = &parser->function;
    function->body = take(parser).text + 1;
    for (size_t depth = 1; depth;) {
        depth += at(parser, "{");
        depth -= at(parser, "}");
        function->end = parser->token.text + parser->token.length;
        struct umt_statement statement = {.first = function->tokens.count};
        if (!parse_statement(parser, &statement.kind, err))
            return false;
        statement.count = function->tokens.count - statement.first;
        umt_vec_push(&function->statements, statement);
    }
    return true;
}

/* function = ( ".entry" | ".func" [ attribute ] [ result ] ) name [ parameters ] { directive }
 *            ( body | ";" ) */
static bool parse_function(struct umt_parser *parser, const char *start, struct umt_error *err)
{
    struct umt_function *function = &parser->function;
    bool has_linkage = start != parser->token.text;
    *function = (struct umt_function){.is_kernel = at(parser, ".entry"),
                                      .start = start,
                                      .parameter_names = function->parameter_names,
                                      .register_parameters = function->register_parameters,
                                      .tokens = function->tokens,
                                      .statements = function->statements};
    function->parameter_names.count = function->register_parameters.count = 0;
    function->tokens.count = function->statements.count = 0;
    for (take(parser); accept(parser, ".attribute") || at(parser, "(");)
        if (!skip_brackets(parser, "(", ")", err))
            return false;
    if (parser->token.kind != UMT_TOKEN_NAME)
        return expected(parser, "the function's name", err);
    function->name = take(parser);
    parser->links_functions |=
        has_linkage && !function->is_kernel && !umt_token_among(&function->name, SYSTEM_CALLS);
    if (at(parser, "(") && !parse_parameters(parser, err))
        return false;
    for (bool in_pragma = false; !at(parser, "{");) {
        if (stuck(parser))
            return expected(parser, "'{' or ';'", err);
        struct umt_token token = take(parser);
        if (umt_token_is(&token, ";") && !in_pragma)
            return true;
        function->has_limits |= umt_token_among(&token, ".maxntid .reqntid .maxnreg");
        in_pragma = umt_token_is(&token, ".pragma") || (in_pragma && !umt_token_is(&token, ";"));
    }
    return parse_body(parser, err);
}

/* declaration = [ linkage ] ( function | variables ) | anything else, which is passed over */
static bool parse_declaration(struct umt_parser *parser, struct umt_error *err)
{
    const char *start = parser->token.text;
    bool external = at(parser, ".extern");
    while (umt_token_among(&parser->token, ".visible .weak .extern .common"))
        take(parser);
    if (stuck(parser))
        return expected(parser, "a declaration", err);
    if (at(parser, ".entry") || at(parser, ".func"))
        return parse_function(parser, start, err);
    if (accept(parser, ".global"))
        return parse_variables(parser, external, err);
    if (at(parser, "{"))
        return skip_brackets(parser, "{", "}", err);
    if (accept(parser, ".address_size"))
        parser->addresses_are_64_bit = at(parser, "64");
    else
        take(parser);
    return true;
}

struct umt_parser umt_parser_start(const char *text, size_t length)
{
    struct umt_parser parser = {.lexer = umt_lexer_start(text, length)};
    take(&parser);
    return parser;
}

int umt_parser_next(struct umt_parser *parser, struct umt_error *err)
{
    if (!parser->version.text && !parse_header(parser, err))
        return -1;
    parser->function.body = NULL;
    while (!parser->function.body && parser->token.kind != UMT_TOKEN_END)
        if (!parse_declaration(parser, err))
            return -1;
    return parser->function.body != NULL;
}

void umt_parser_free(struct umt_parser *parser)
{
    umt_vec_free(&parser->variables);
    umt_vec_free(&parser->function.parameter_names);
    umt_vec_free(&parser->function.register_parameters);
    umt_vec_free(&parser->function.tokens);
    umt_vec_free(&parser->function.statements);
}

struct umt_tokens umt_statement_tokens(const struct umt_function *function,
                                       const struct umt_statement *statement)
{
    const struct umt_token *first = function->tokens.items + statement->first;
    return (struct umt_tokens){first, first + statement->count};
}

struct umt_instruction umt_instruction_split(struct umt_tokens statement)
{
    struct umt_instruction instruction = {0};
    const struct umt_token *token = statement.begin;
    if (umt_token_is(token, "@")) {
        instruction.guard_negated = umt_token_is(++token, "!");
        token += instruction.guard_negated;
        instruction.guard = *token++;
    }
    instruction.opcode = token++;
    while (token->kind == UMT_TOKEN_DOTTED)
        token++;
    instruction.modifiers = (struct umt_tokens){instruction.opcode + 1, token};
    instruction.operands = (struct umt_tokens){token, statement.end - 1};
    return instruction;
}

struct umt_instruction umt_instruction_at(const struct umt_function *function, size_t index)
{
    return umt_instruction_split(
        umt_statement_tokens(function, &function->statements.items[index]));
}

struct umt_tokens umt_instruction_operand(const struct umt_instruction *instruction, unsigned n)
{
    const struct umt_token *begin = instruction->operands.begin, *end = instruction->operands.end;
    int depth = 0;
    for (const struct umt_token *token = begin; token < end; token++) {
        if (token->kind != UMT_TOKEN_SYMBOL)
            continue;
        depth += umt_token_among(token, "( [ {") - umt_token_among(token, ") ] }");
        if (depth || !umt_token_is(token, ","))
            continue;
        if (n-- == 0)
            return (struct umt_tokens){begin, token};
        begin = token + 1;
    }
    return (struct umt_tokens){n ? end : begin, end};
}

const struct umt_token *umt_tokens_find(struct umt_tokens tokens, const char *words)
{
    for (const struct umt_token *token = tokens.begin; token < tokens.end; token++)
        if (umt_token_among(token, words))
            return token;
    return NULL;
}
