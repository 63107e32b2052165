#include "preload/namespaces.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/gate.h"
#include "preload/loader.h"
#include "preload/say.h"

static _Atomic bool are_in_use, has_warned;

void namespaces_note_use(void)
{
    are_in_use = true;
}

/* By the middle of its code, since a mapping is rounded to pages and a segment is not. */
static bool is_second_driver(char *mapping)
{
    uintptr_t begin = strtoull(mapping, &mapping, 16), end = strtoull(mapping + 1, &mapping, 16);
    return !strncmp(mapping, " r-x", 4) && strstr(mapping, "/libcuda.so") &&
           !loader_protection_at((begin + end) / 2);
}

__attribute__((destructor)) void namespaces_check(void)
{
    FILE *maps = are_in_use && !has_warned ? fopen("/proc/self/maps", "re") : NULL;
    if (!maps)
        return;
    char *line = NULL;
    bool is_found = false;
    for (size_t room = 0; !is_found && getline(&line, &room, maps) > 0;)
        is_found = is_second_driver(line);
    free(line);
    fclose(maps);
    if (!is_found || atomic_exchange(&has_warned, true))
        return;
    gate_note_bypass("a driver that dlmopen loaded");
    say("dlmopen has loaded a driver that umtune cannot follow, so its work is outside the budget, "
        "the recording and UMTUNE_NO_MANAGED; open the library that uses it with dlopen");
}
