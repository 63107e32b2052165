#include "ptxrewrite/outline.h"

#include <ctype.h>

#include "support/numbers.h"

static const struct {
    const char *words;
    enum umt_declaration_kind kind;
} kinds[] = {
    {".entry", UMT_DECLARES_KERNEL},         {".func .alias", UMT_DECLARES_FUNCTION},
    {".global", UMT_DECLARES_GLOBAL},        {".const", UMT_DECLARES_CONSTANT},
    {".shared .local", UMT_DECLARES_SHARED}, {".section", UMT_DECLARES_DEBUG_SECTION},
};

static bool is_last(const struct umt_token *token)
{
    return token->kind == UMT_TOKEN_END || token->kind == UMT_TOKEN_INVALID;
}

static char symbol_of(const struct umt_token *token)
{
    return token->kind == UMT_TOKEN_SYMBOL ? token->text[0] : '\0';
}

static bool is_variable(enum umt_declaration_kind kind)
{
    return kind == UMT_DECLARES_GLOBAL || kind == UMT_DECLARES_CONSTANT ||
           kind == UMT_DECLARES_SHARED;
}

/* Reads to the semicolon or closing brace that ends it, and lists it under each of its names. */
static bool read_declaration(struct umt_outline *outline, struct umt_lexer *lexer,
                             struct umt_declaration declaration)
{
    const size_t first = outline->declarations.count;
    const bool variable = is_variable(declaration.kind);
    bool wants_name = true, in_pragma = false;
    for (int depth = 0; !declaration.end;) {
        struct umt_token token = umt_lexer_next(lexer);
        if (is_last(&token))
            return false;
        char symbol = symbol_of(&token);
        depth += (symbol == '(' || symbol == '{') - (symbol == ')' || symbol == '}');
        if (symbol == '{' && !variable && !declaration.body)
            declaration.body = token.text + 1;
        if (depth)
            continue;
        if ((symbol == ';' && !in_pragma) || (symbol == '}' && !variable))
            declaration.end = token.text + 1;
        if (wants_name && token.kind != UMT_TOKEN_SYMBOL &&
            (token.kind == UMT_TOKEN_NAME || declaration.kind == UMT_DECLARES_DEBUG_SECTION)) {
            umt_vec_push(&outline->declarations, (struct umt_declaration){.name = token});
            wants_name = false;
        }
        wants_name |= variable && symbol == ',';
        in_pragma = umt_token_is(&token, ".pragma") || (in_pragma && symbol != ';');
    }
    declaration.last_line = lexer->line;
    for (size_t i = first; i < outline->declarations.count; i++) {
        declaration.name = outline->declarations.items[i].name;
        uint64_t *last = umt_map_at(&outline->by_name, umt_token_hash(&declaration.name));
        declaration.same_name_from = *last;
        *last = i + 1;
        outline->declarations.items[i] = declaration;
    }
    return true;
}

bool umt_outline_read(struct umt_outline *outline, const char *ptx, size_t length,
                      struct umt_error *err)
{
    if (length >= 3 && memcmp(ptx, "\xef\xbb\xbf", 3) == 0) {
        ptx += 3;
        length -= 3;
    }
    *outline = (struct umt_outline){.start = ptx, .end = ptx + length};
    struct umt_lexer lexer = umt_lexer_start(ptx, length);
    struct umt_token token, first = {0};
    while (token = umt_lexer_next(&lexer), !is_last(&token)) {
        first = first.text ? first : token;
        if (umt_token_among(&token, ".visible .weak .extern .common"))
            continue;
        for (size_t i = 0; i < UMT_COUNT(kinds); i++)
            if (umt_token_among(&token, kinds[i].words) &&
                !read_declaration(outline, &lexer,
                                  (struct umt_declaration){kinds[i].kind, .start = first.text,
                                                           .first_line = first.line}))
                return umt_fail(err, "line %u of its PTX: the declaration has no end", token.line);
        first.text = NULL;
    }
    return token.kind == UMT_TOKEN_END || umt_fail(err, "line %u of it is not PTX", token.line);
}

void umt_outline_free(struct umt_outline *outline)
{
    umt_vec_free(&outline->declarations);
    umt_map_free(&outline->by_name);
}

const struct umt_declaration *umt_outline_find(const struct umt_outline *outline, const char *name,
                                               size_t length)
{
    const struct umt_token token = {name, (uint32_t)length, .kind = UMT_TOKEN_NAME};
    const uint64_t *last = umt_map_find(&outline->by_name, umt_token_hash(&token));
    return last ? &outline->declarations.items[*last - 1] : NULL;
}

bool umt_is_directive(const struct umt_token *token)
{
    return token->kind == UMT_TOKEN_DOTTED && !isalnum((unsigned char)token->text[-1]);
}

struct umt_references umt_outline_references(const struct umt_outline *outline,
                                             const struct umt_declaration *function)
{
    struct umt_references references = {0};
    struct umt_map seen = {0}; /* also the function's own names, which hide the module's */
    struct umt_lexer lexer = umt_lexer_start(function->start, function->end - function->start);
    bool declaring = false, calling = !function->body; /* an alias calls what it stands for */
    for (struct umt_token token; token = umt_lexer_next(&lexer), !is_last(&token);) {
        bool in_heading = function->body && token.text < function->body;
        if (!in_heading && token.text != function->start && umt_is_directive(&token)) {
            declaring |= umt_token_among(&token, ".reg .param .local .shared");
            references.declares_variable |=
                function->body && !declaring && umt_token_among(&token, ".global .const");
        }
        if (symbol_of(&token) == ';')
            declaring = calling = false;
        calling |= umt_token_is(&token, "call");
        /* The text goes on to a brace or semicolon, and a dot after a name makes it an opcode. */
        if (token.kind != UMT_TOKEN_NAME || token.text[token.length] == '.')
            continue;
        const struct umt_declaration *found = umt_outline_find(outline, token.text, token.length);
        if (!found)
            continue;
        enum { NEW, LISTED, OWN };
        uint64_t *state = umt_map_at(&seen, (uintptr_t)found);
        if (declaring || in_heading || token.text[token.length] == ':')
            *state = OWN;
        if (*state == OWN)
            continue;
        references.takes_function_address |= !calling && !is_variable(found->kind);
        if (*state == NEW)
            umt_vec_push(&references.list, found);
        *state = LISTED;
    }
    umt_map_free(&seen);
    return references;
}
