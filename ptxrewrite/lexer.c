#include "ptxrewrite/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "support/map.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

static char peek(const struct umt_lexer *lexer, size_t ahead)
{
    return ahead < (size_t)(lexer->end - lexer->next) ? lexer->next[ahead] : '\0';
}

static bool looking_at(const struct umt_lexer *lexer, const char pair[2])
{
    return peek(lexer, 0) == pair[0] && peek(lexer, 1) == pair[1];
}

static void advance(struct umt_lexer *lexer)
{
    lexer->line += *lexer->next++ == '\n';
}

static bool skip_block_comment(struct umt_lexer *lexer)
{
    const char *close = memmem(lexer->next + 2, lexer->end - lexer->next - 2, "*/", 2);
    while (close && lexer->next < close + 2)
        advance(lexer);
    return close;
}

/* Stops at a comment that has no end. Lines left by the C preprocessor count as comments. */
static void skip_blanks(struct umt_lexer *lexer)
{
    for (;;) {
        char c = peek(lexer, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            advance(lexer);
        } else if (c == '#' || looking_at(lexer, "//")) {
            const char *newline = memchr(lexer->next, '\n', lexer->end - lexer->next);
            lexer->next = newline ? newline : lexer->end;
        } else if (!looking_at(lexer, "/*") || !skip_block_comment(lexer)) {
            return;
        }
    }
}

static void skip_word(struct umt_lexer *lexer)
{
    while (is_name_character(peek(lexer, 0)))
        lexer->next++;
}

/* string = '"' { character | '\' character } '"', on one line */
static enum umt_token_kind scan_string(struct umt_lexer *lexer)
{
    for (char c; (c = peek(lexer, 0)) && c != '\n';) {
        lexer->next += c == '\\' && peek(lexer, 1) > '\n' ? 2 : 1;
        if (c == '"')
            return UMT_TOKEN_STRING;
    }
    return UMT_TOKEN_INVALID;
}

static enum umt_token_kind scan(struct umt_lexer *lexer)
{
    if (lexer->next == lexer->end)
        return UMT_TOKEN_END;
    char first = *lexer->next++;
    if (is_digit(first)) {
        for (skip_word(lexer); peek(lexer, 0) == '.'; skip_word(lexer))
            lexer->next++;
        return UMT_TOKEN_NUMBER;
    }
    if (is_name_character(first) || (first == '%' && is_name_character(peek(lexer, 0)))) {
        skip_word(lexer);
        return UMT_TOKEN_NAME;
    }
    if (first == '.' && is_name_character(peek(lexer, 0))) {
        for (skip_word(lexer); looking_at(lexer, "::"); skip_word(lexer))
            lexer->next += 2;
        return UMT_TOKEN_DOTTED;
    }
    if (first == '"')
        return scan_string(lexer);
    bool open_comment = first == '/' && peek(lexer, 0) == '*';
    return first > ' ' && first <= '~' && !open_comment ? UMT_TOKEN_SYMBOL : UMT_TOKEN_INVALID;
}

struct umt_lexer umt_lexer_start(const char *text, size_t length)
{
    return (struct umt_lexer){.next = text, .end = text + length, .line = 1};
}

struct umt_token umt_lexer_next(struct umt_lexer *lexer)
{
    skip_blanks(lexer);
    struct umt_token token = {.text = lexer->next, .line = lexer->line};
    token.kind = scan(lexer);
    token.length = lexer->next - token.text;
    return token;
}

bool umt_token_is(const struct umt_token *token, const char *text)
{
    return token->length && token->text[0] == text[0] && strlen(text) == token->length &&
           memcmp(token->text, text, token->length) == 0;
}

bool umt_token_among(const struct umt_token *token, const char *words)
{
    while (*words) {
        const char *end = strchrnul(words, ' ');
        if (end - words == token->length && memcmp(words, token->text, token->length) == 0)
            return true;
        words = end + (*end == ' ');
    }
    return false;
}

bool umt_token_starts_with(const struct umt_token *token, const char *prefix)
{
    return token->length >= strlen(prefix) && memcmp(token->text, prefix, strlen(prefix)) == 0;
}

bool umt_token_same(const struct umt_token *a, const struct umt_token *b)
{
    return a->length == b->length && (!a->length || memcmp(a->text, b->text, a->length) == 0);
}

uint64_t umt_token_hash(const struct umt_token *token)
{
    return umt_hash_bytes(token->text, token->length);
}

bool umt_token_integer(const struct umt_token *token, int64_t *value)
{
    char digits[72] = {0};
    if (token->kind != UMT_TOKEN_NUMBER || token->length >= sizeof digits)
        return false;
    memcpy(digits, token->text, token->length);
    bool binary = digits[0] == '0' && (digits[1] == 'b' || digits[1] == 'B');
    char *rest;
    errno = 0;
    *value = binary ? strtoll(digits + 2, &rest, 2) : strtoll(digits, &rest, 0);
    return errno == 0 && (!*rest || strcmp(rest, "U") == 0);
}

unsigned umt_token_type_bytes(const struct umt_token *token)
{
    static const char *const types_by_log2[] = {
        ".b8 .u8 .s8",
        ".b16 .u16 .s16 .f16 .bf16",
        ".b32 .u32 .s32 .f32 .f16x2 .bf16x2",
        ".b64 .u64 .s64 .f64",
        ".b128",
    };
    for (unsigned i = 0; i < sizeof types_by_log2 / sizeof *types_by_log2; i++)
        if (umt_token_among(token, types_by_log2[i]))
            return 1u << i;
    return 0;
}
