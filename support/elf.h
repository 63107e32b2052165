/* elf.h: the sections and symbols of a 64-bit ELF image in memory. Every offset is checked.
 *
 * The preload library may need nothing but glibc, and libelf's licence rules out linking it in. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct umt_bytes {
    const char *start;
    size_t count;
};

struct umt_elf {
    struct umt_bytes image;
    Elf64_Ehdr header;
    size_t section_count;
};

struct umt_elf_symbols {
    struct umt_bytes table, names;
    size_t count;
};

/* `size` may be SIZE_MAX: the image's own headers then rule. */
bool umt_elf_open(struct umt_elf *elf, const void *image, size_t size);
/* Empty if it is missing or damaged. */
struct umt_bytes umt_elf_section(const struct umt_elf *elf, const char *name);
/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if it is missing or damaged. */
bool umt_elf_symbols(const struct umt_elf *elf, unsigned type, struct umt_elf_symbols *symbols);
Elf64_Sym umt_elf_symbol(const struct umt_elf_symbols *symbols, size_t index);
/* NULL if it is damaged. */
const char *umt_elf_symbol_name(const struct umt_elf_symbols *symbols, const Elf64_Sym *symbol);
