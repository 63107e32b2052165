#include "preload/deep_binding.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/gate.h"
#include "preload/hooks.h"
#include "preload/say.h"
#include "support/numbers.h"
#include "support/vec.h"

struct search {
    uintptr_t address;
    int protection;
};

static int find_protection(struct dl_phdr_info *library, size_t size, void *given)
{
    (void)size;
    struct search *search = given;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            search->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                                 (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return search->protection;
}

static bool redirect(const struct hook *hook, const struct link_map *driver)
{
    const ElfW(Sym) *symbols = NULL;
    const char *names = NULL;
    for (const ElfW(Dyn) *entry = driver->l_ld; entry->d_tag; entry++) {
        symbols = entry->d_tag == DT_SYMTAB ? (const void *)entry->d_un.d_ptr : symbols;
        names = entry->d_tag == DT_STRTAB ? (const void *)entry->d_un.d_ptr : names;
    }
    /* Linkers put the names right after the symbols, or after their versions. */
    for (ElfW(Sym) *symbol = (ElfW(Sym) *)symbols; symbols && (const char *)(symbol + 1) <= names;
         symbol++) {
        if (driver->l_addr + symbol->st_value != (uintptr_t)hook->real ||
            strcmp(names + symbol->st_name, hook->symbol) != 0)
            continue;
        struct search search = {(uintptr_t)&symbol->st_value, 0};
        dl_iterate_phdr(find_protection, &search);
        void *page = (void *)umt_round_down(search.address, (uint64_t)getpagesize());
        if (mprotect(page, 1, search.protection | PROT_WRITE))
            return false;
        symbol->st_value = (uintptr_t)hook->replacement - driver->l_addr;
        return !mprotect(page, 1, search.protection);
    }
    return false;
}

static void redirect_all(void)
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *driver;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &driver)) {
        (void)dlerror();
        return;
    }
    bool ok = true;
    hook_each (row)
        if (!strcmp((*row)->library, DRIVER_LIBRARY) && hook_real(*row))
            ok &= redirect(*row, driver);
    if (ok)
        return;
    say("a library is opened with RTLD_DEEPBIND, and its CUDA calls cannot be followed; they are "
        "outside the budget");
    gate_note_bypass("a library opened with RTLD_DEEPBIND");
}

void deep_binding_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect_all);
}
