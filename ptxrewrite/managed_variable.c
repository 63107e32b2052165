#include "ptxrewrite/managed_variable.h"

#include <string.h>

#include "ptxrewrite/cubin.h"
#include "ptxrewrite/lexer.h"

/* In a symbol's st_other, for every architecture, relocatable or linked. */
#define STO_CUDA_MANAGED 0x4

static enum umt_managed_verdict declared(const char *name, size_t length, struct umt_error *why)
{
    umt_error_set(why, "it declares the __managed__ variable %.*s", (int)length, name);
    return UMT_MANAGED_DECLARED;
}

static enum umt_managed_verdict unreadable(const char *reason, struct umt_error *why)
{
    umt_error_set(why, "%s", reason);
    return UMT_MANAGED_UNKNOWN;
}

enum umt_managed_verdict umt_cubin_managed(const void *cubin, size_t size, struct umt_error *why)
{
    struct umt_elf elf;
    struct umt_elf_symbols symbols;
    if (!umt_cubin_open(&elf, cubin, size, why))
        return UMT_MANAGED_UNKNOWN;
    if (!umt_elf_symbols(&elf, SHT_SYMTAB, &symbols))
        return unreadable(UMT_CUBIN_DAMAGED, why);
    for (size_t i = 0; i < symbols.count; i++) {
        Elf64_Sym symbol = umt_elf_symbol(&symbols, i);
        if (symbol.st_other & STO_CUDA_MANAGED && ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) {
            const char *name = umt_elf_symbol_name(&symbols, &symbol);
            return name ? declared(name, strlen(name), why) : unreadable(UMT_CUBIN_DAMAGED, why);
        }
    }
    return UMT_MANAGED_ABSENT;
}

/* .global .attribute(.managed) .align 4 .u32 NAME; */
static enum umt_managed_verdict declaration_at(struct umt_lexer *lexer, struct umt_error *why)
{
    struct umt_token token;
    do
        token = umt_lexer_next(lexer);
    while (token.kind != UMT_TOKEN_NAME && token.kind != UMT_TOKEN_END);
    return declared(token.text, token.length, why);
}

enum umt_managed_verdict umt_ptx_managed(const char *ptx, size_t length, struct umt_error *why)
{
    if (!memmem(ptx, length, ".version", strlen(".version")))
        return unreadable("the image is neither a fatbin, a cubin nor PTX", why);
    if (!memmem(ptx, length, ".managed", strlen(".managed")))
        return UMT_MANAGED_ABSENT; /* libraries hold hundreds of MiB, which need no lexing */
    struct umt_lexer lexer = umt_lexer_start(ptx, length);
    for (;;) {
        struct umt_token token = umt_lexer_next(&lexer);
        if (token.kind == UMT_TOKEN_END)
            return UMT_MANAGED_ABSENT;
        if (token.kind == UMT_TOKEN_INVALID)
            return unreadable("its PTX is malformed", why);
        if (umt_token_is(&token, ".managed"))
            return declaration_at(&lexer, why);
    }
}
