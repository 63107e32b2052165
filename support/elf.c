#include "support/elf.h"

#include <string.h>

static struct umt_bytes part(struct umt_bytes whole, uint64_t offset, uint64_t count)
{
    if (offset > whole.count || count > whole.count - offset)
        return (struct umt_bytes){0};
    return (struct umt_bytes){whole.start + offset, count};
}

static const char *string_at(struct umt_bytes table, size_t offset)
{
    return offset < table.count && memchr(table.start + offset, '\0', table.count - offset)
               ? table.start + offset
               : NULL;
}

/* Zeroed past the last. */
static Elf64_Shdr section_header(const struct umt_elf *elf, size_t index)
{
    Elf64_Shdr header = {0};
    if (index < elf->section_count)
        memcpy(&header, elf->image.start + elf->header.e_shoff + index * sizeof header,
               sizeof header);
    return header;
}

static struct umt_bytes contents(const struct umt_elf *elf, Elf64_Shdr header)
{
    return part(elf->image, header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size);
}

bool umt_elf_open(struct umt_elf *elf, const void *image, size_t size)
{
    *elf = (struct umt_elf){.image = {image, size}, .section_count = 1};
    Elf64_Ehdr *header = &elf->header;
    if (size < sizeof *header)
        return false;
    memcpy(header, image, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || !header->e_shoff ||
        !part(elf->image, header->e_shoff, sizeof(Elf64_Shdr)).count)
        return false;
    /* A count that does not fit its field is in the first section's header. */
    elf->section_count = header->e_shnum ? header->e_shnum : section_header(elf, 0).sh_size;
    return elf->section_count <= (size - header->e_shoff) / sizeof(Elf64_Shdr);
}

struct umt_bytes umt_elf_section(const struct umt_elf *elf, const char *name)
{
    size_t index = elf->header.e_shstrndx == SHN_XINDEX ? section_header(elf, 0).sh_link
                                                        : elf->header.e_shstrndx;
    struct umt_bytes names = contents(elf, section_header(elf, index));
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr header = section_header(elf, i);
        const char *found = string_at(names, header.sh_name);
        if (found && strcmp(found, name) == 0)
            return contents(elf, header);
    }
    return (struct umt_bytes){0};
}

bool umt_elf_symbols(const struct umt_elf *elf, unsigned type, struct umt_elf_symbols *symbols)
{
    *symbols = (struct umt_elf_symbols){0};
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr header = section_header(elf, i);
        if (header.sh_type != type)
            continue;
        symbols->table = contents(elf, header);
        symbols->names = contents(elf, section_header(elf, header.sh_link));
        symbols->count = symbols->table.count / sizeof(Elf64_Sym);
        break;
    }
    return symbols->count;
}

Elf64_Sym umt_elf_symbol(const struct umt_elf_symbols *symbols, size_t index)
{
    Elf64_Sym symbol;
    memcpy(&symbol, symbols->table.start + index * sizeof symbol, sizeof symbol);
    return symbol;
}

const char *umt_elf_symbol_name(const struct umt_elf_symbols *symbols, const Elf64_Sym *symbol)
{
    return string_at(symbols->names, symbol->st_name);
}
