#include "preload/deep_binding.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/gate.h"
#include "preload/hooks.h"
#include "preload/loader.h"
#include "preload/say.h"
#include "support/numbers.h"

static bool redirect(const struct hook *hook, const struct link_map *driver)
{
    ElfW(Sym) *symbol = loader_symbol(driver, hook->symbol);
    if (!symbol || driver->l_addr + symbol->st_value != (uintptr_t)hook->real)
        return false;
    uintptr_t address = (uintptr_t)&symbol->st_value;
    int protection = loader_protection_at(address);
    void *page = (void *)umt_round_down(address, (uint64_t)getpagesize());
    if (mprotect(page, 1, protection | PROT_WRITE))
        return false;
    symbol->st_value = (uintptr_t)hook->replacement - driver->l_addr;
    return !mprotect(page, 1, protection);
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
