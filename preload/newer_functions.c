#include "preload/newer_functions.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "plans/settings.h"
#include "preload/gate.h"
#include "preload/say.h"
#include "support/numbers.h"

/* The signature is unknown, but a callee ignores the arguments that it does not take. */
#define FOUR(prefix) prefix##0, prefix##1, prefix##2, prefix##3
#define WORDS FOUR(uintptr_t a), FOUR(uintptr_t b), FOUR(uintptr_t c), FOUR(uintptr_t d)
#define ARGUMENTS FOUR(a), FOUR(b), FOUR(c), FOUR(d)

struct wrapped {
    void *_Atomic function; /* NULL while this place is free */
    char name[96];
    _Atomic bool was_called;
};

static struct wrapped wrapped[20];

static CUresult call(struct wrapped *entry, WORDS)
{
    if (!atomic_exchange(&entry->was_called, true))
        say("%s is newer than this umtune, which cannot follow it; upgrade umtune", entry->name);
    gate_enter();
    gate_note_bypass(entry->name);
    CUresult result = ((CUresult(*)(WORDS))entry->function)(ARGUMENTS);
    gate_leave();
    return result;
}

/* C has no closures, so each place has a function of its own. */
#define ROW(each, row) each(row, 0) each(row, 1) each(row, 2) each(row, 3)
#define EACH_PLACE(each) ROW(each, 0) ROW(each, 1) ROW(each, 2) ROW(each, 3) ROW(each, 4)
#define DEFINE(row, column)                                     \
    static CUresult wrapper_##row##column(WORDS)                \
    {                                                           \
        return call(&wrapped[4 * (row) + (column)], ARGUMENTS); \
    }
#define LIST(row, column) wrapper_##row##column,

EACH_PLACE(DEFINE)
static void *const wrappers[UMT_COUNT(wrapped)] = {EACH_PLACE(LIST)};

static CUresult refuse(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

static bool has_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

void *newer_function_wrap(const char *name, void *function, bool replaces_hooked)
{
    static const char *const managed[] = {"Managed", "MemPool", "Load", NULL};
    static const char *const reaching[] = {"Cpy",     "Copy",     "Memset",  "Launch",
                                           "Capture", "Bind",     "MemOp",   "Value",
                                           "Export",  "Compress", "Address", NULL};
    if (replaces_hooked && umt_managed_forbidden() && has_any(name, managed))
        return (void *)refuse;
    if (!replaces_hooked && !has_any(name, reaching))
        return function;
    for (size_t i = 0; i < UMT_COUNT(wrapped); i++) {
        void *found = NULL;
        if (atomic_compare_exchange_strong(&wrapped[i].function, &found, function))
            snprintf(wrapped[i].name, sizeof wrapped[i].name, "%s", name);
        if (!found || found == function)
            return wrappers[i];
    }
    gate_enter(); /* so that no move is under way when the program gets it */
    gate_note_bypass("a CUDA that is much newer than this umtune");
    gate_step_out();
    return function;
}
