/* loader.h: what the dynamic loader's own tables say. */
#pragma once

#include <link.h>

/* The entry by which the library defines a name, or NULL. */
ElfW(Sym) * loader_symbol(const struct link_map *library, const char *name);
/* glibc's own function, found without dlsym or dlvsym. It is safe before a sanitizer is ready. */
void *loader_glibc_function(const char *name);
/* As for mprotect; 0 unless the address lies in a library of umtune's own namespace. */
int loader_protection_at(uintptr_t address);
