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

static enum umt_managed_verdict damaged_cubin(struct umt_error *why)
{
    return unreadable(UMT_CUBIN_DAMAGED, why);
}

static enum umt_managed_verdict search_symbols(Elf *elf, Elf_Scn *table, size_t names,
                                               struct umt_error *why)
{
    Elf_Data *data = elf_getdata(table, NULL);
    if (!data)
        return damaged_cubin(why);
    for (size_t i = 0; i < data->d_size / sizeof(Elf64_Sym); i++) {
        GElf_Sym symbol;
        if (!gelf_getsym(data, (int)i, &symbol))
            return damaged_cubin(why);
        if (symbol.st_other & STO_CUDA_MANAGED && GELF_ST_TYPE(symbol.st_info) != STT_FUNC) {
            const char *name = elf_strptr(elf, names, symbol.st_name);
            return name ? declared(name, strlen(name), why) : damaged_cubin(why);
        }
    }
    return UMT_MANAGED_ABSENT;
}

static enum umt_managed_verdict search_sections(Elf *elf, struct umt_error *why)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return search_symbols(elf, section, header.sh_link, why);
    }
    return damaged_cubin(why);
}

enum umt_managed_verdict umt_cubin_managed(const void *cubin, size_t size, struct umt_error *why)
{
    Elf *elf = umt_cubin_open(cubin, size, why);
    enum umt_managed_verdict verdict = elf ? search_sections(elf, why) : UMT_MANAGED_UNKNOWN;
    elf_end(elf);
    return verdict;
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
