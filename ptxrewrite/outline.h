/* outline.h: where a PTX module declares what, and which declarations a function refers to. */
#pragma once

#include "ptxrewrite/lexer.h"
#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

enum umt_declaration_kind {
    UMT_DECLARES_KERNEL,
    UMT_DECLARES_FUNCTION, /* also a prototype, and an alias */
    UMT_DECLARES_GLOBAL,
    UMT_DECLARES_CONSTANT,
    UMT_DECLARES_SHARED,
    UMT_DECLARES_DEBUG_SECTION,
};

/* A declaration of several names is listed once for each. */
struct umt_declaration {
    enum umt_declaration_kind kind;
    struct umt_token name;
    const char *start, *end;
    const char *body; /* just inside its opening brace; NULL if it has none */
    uint32_t first_line, last_line;
    size_t same_name_from; /* 1 + the index of an earlier one of this name, or 0 */
};

/* It points into the text. What lies between declarations belongs to the whole module. */
struct umt_outline {
    const char *start, *end;
    UMT_VEC(struct umt_declaration) declarations;
    struct umt_map by_name; /* 1 + the index of the last */
};

/* Free *outline in any case. */
bool umt_outline_read(struct umt_outline *outline, const char *ptx, size_t length,
                      struct umt_error *err);
void umt_outline_free(struct umt_outline *outline);
/* The last declaration of a name, or NULL. */
const struct umt_declaration *umt_outline_find(const struct umt_outline *outline, const char *name,
                                               size_t length);

struct umt_references {
    UMT_VEC(const struct umt_declaration *) list; /* each once; the caller frees it */
    bool takes_function_address, declares_variable;
};

struct umt_references umt_outline_references(const struct umt_outline *outline,
                                             const struct umt_declaration *function);

/* Whether a word such as .const begins a declaration, and is not part of an opcode. */
bool umt_is_directive(const struct umt_token *token);
