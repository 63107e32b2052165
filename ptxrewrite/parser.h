/* parser.h: a PTX module, read one function at a time.
 *
 * The parser knows PTX's shape (declarations, scopes, labels, guards, operands) and nothing of
 * what instructions mean, so it reads PTX that is newer than itself. It does not recurse. */
#pragma once

#include "ptxrewrite/lexer.h"
#include "support/error.h"
#include "support/vec.h"

#define UMT_FUNCTION_MAX_TOKENS (1u << 24)

/* A run of one function's tokens. */
struct umt_tokens {
    const struct umt_token *begin, *end;
};

enum umt_statement_kind {
    UMT_STATEMENT_BRACE,
    UMT_STATEMENT_LABEL,
    UMT_STATEMENT_DIRECTIVE,
    UMT_STATEMENT_INSTRUCTION,
};

struct umt_statement {
    enum umt_statement_kind kind;
    uint32_t first, count; /* in the function's tokens */
};

struct umt_function {
    bool is_kernel;
    bool has_limits;         /* on its block size or its registers */
    const char *start, *end; /* from its linkage to its closing brace */
    struct umt_token name;
    const char *parameters_end; /* its closing parenthesis; NULL if it has no list */
    uint64_t parameter_bytes;
    UMT_VEC(struct umt_token) parameter_names;
    UMT_VEC(struct umt_token) register_parameters; /* the tokens of those declared with .reg */
    const char *body;                              /* just inside its opening brace */
    UMT_VEC(struct umt_token) tokens;
    UMT_VEC(struct umt_statement) statements; /* the last is the closing brace */
};

struct umt_instruction {
    struct umt_token guard; /* empty if there is none */
    bool guard_negated;
    const struct umt_token *opcode;
    struct umt_tokens modifiers, operands;
};

struct umt_parser {
    struct umt_lexer lexer;
    struct umt_token token; /* the next to be consumed */

    /* What the module has declared so far. */
    struct umt_token version;
    unsigned version_number; /* 604 for 6.4 */
    unsigned target;         /* 90 for sm_90a */
    bool addresses_are_64_bit;
    bool links_functions;                /* some device function may be another module's */
    UMT_VEC(struct umt_token) variables; /* defined in global memory */

    struct umt_function function; /* the latest */
};

struct umt_parser umt_parser_start(const char *text, size_t length);
/* Returns 1 and fills parser->function with the next that has a body, 0 at the end, or -1. */
int umt_parser_next(struct umt_parser *parser, struct umt_error *err);
void umt_parser_free(struct umt_parser *parser);

struct umt_tokens umt_statement_tokens(const struct umt_function *function,
                                       const struct umt_statement *statement);
struct umt_instruction umt_instruction_split(struct umt_tokens statement);
/* The same for the function's statement of that number. */
struct umt_instruction umt_instruction_at(const struct umt_function *function, size_t index);
/* Counts from 0; empty past the last. */
struct umt_tokens umt_instruction_operand(const struct umt_instruction *instruction, unsigned n);
/* The first token that is among `words`, or NULL. */
const struct umt_token *umt_tokens_find(struct umt_tokens tokens, const char *words);
