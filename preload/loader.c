#include "preload/loader.h"

#include <stddef.h>
#include <sys/mman.h>

/* What follows the prefix, or NULL. Sanitizers intercept strcmp and its kin. */
static const char *after(const char *prefix, const char *text)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

static uintptr_t dynamic_entry(const struct link_map *library, int tag)
{
    const ElfW(Dyn) *entry = library->l_ld;
    while (entry->d_tag && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_ptr;
}

ElfW(Sym) * loader_symbol(const struct link_map *library, const char *name)
{
    ElfW(Sym) *symbol = (ElfW(Sym) *)dynamic_entry(library, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(library, DT_STRTAB);
    size_t names_bytes = dynamic_entry(library, DT_STRSZ);
    /* Linkers put the names right after the symbols, or after their versions. */
    for (; symbol && (const char *)(symbol + 1) <= names; symbol++) {
        const char *rest =
            symbol->st_name < names_bytes ? after(name, names + symbol->st_name) : NULL;
        if (rest && !*rest && symbol->st_shndx != SHN_UNDEF)
            return symbol;
    }
    return NULL;
}

void *loader_glibc_function(const char *name)
{
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next)
        for (const char *path = library->l_name; *path; path++) {
            const ElfW(Sym) *symbol = after("/libc.so", path) || after("/libdl.so", path)
                                          ? loader_symbol(library, name)
                                          : NULL;
            if (symbol)
                return (void *)(library->l_addr + symbol->st_value);
        }
    return NULL;
}

static int find_protection(struct dl_phdr_info *library, size_t size, void *address)
{
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return 0;
}

int loader_protection_at(uintptr_t address)
{
    return dl_iterate_phdr(find_protection, (void *)address);
}
