/* lexer.h: PTX text as tokens that point into it. Comments and white space are dropped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum umt_token_kind {
    UMT_TOKEN_END,
    UMT_TOKEN_NAME,   /* ld, %r1, $L__BB0_2 */
    UMT_TOKEN_DOTTED, /* .entry, .u32, .L2::128B */
    UMT_TOKEN_NUMBER,
    UMT_TOKEN_STRING,
    UMT_TOKEN_SYMBOL,  /* one character of punctuation */
    UMT_TOKEN_INVALID, /* a byte that PTX has no use for, or a string or comment with no end */
};

struct umt_token {
    const char *text;
    uint32_t length, line;
    enum umt_token_kind kind;
};

struct umt_lexer {
    const char *next, *end;
    uint32_t line;
};

/* For printf's "%.*s". */
#define UMT_SPELL(token) (int)(token)->length, (token)->text

struct umt_lexer umt_lexer_start(const char *text, size_t length);
struct umt_token umt_lexer_next(struct umt_lexer *lexer);

bool umt_token_is(const struct umt_token *token, const char *text);
/* `words` are separated by single spaces. */
bool umt_token_among(const struct umt_token *token, const char *words);
bool umt_token_starts_with(const struct umt_token *token, const char *prefix);
bool umt_token_same(const struct umt_token *a, const struct umt_token *b);
uint64_t umt_token_hash(const struct umt_token *token);
/* False unless it is a whole number below 2^63. */
bool umt_token_integer(const struct umt_token *token, int64_t *value);
/* The bytes of a type such as .f32; 0 if it is none. */
unsigned umt_token_type_bytes(const struct umt_token *token);
