#include "recording/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/text.h"

#define LONGEST_WHOLE_NAME 60

/* Takes over `name`, and returns it as it is if an operator leaves its brackets unbalanced. */
static char *without_template_arguments(char *name)
{
    struct umt_text brief = {0};
    int depth = 0;
    for (const char *letter = name; *letter && depth >= 0; letter++) {
        depth -= *letter == '>';
        if (depth == 0)
            umt_text_append(&brief, letter, 1);
        if (*letter == '<' && depth++ == 0)
            umt_text_append(&brief, "...", 3);
    }
    free(depth ? brief.chars : name);
    return depth ? name : brief.chars;
}

static void drop_anonymous_namespaces(char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (char *found; (found = strstr(name, anonymous));)
        memmove(found, found + strlen(anonymous), strlen(found + strlen(anonymous)) + 1);
}

char *umt_demangle(const char *name, bool with_parameters)
{
    char *plain = cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
    if (!plain)
        return umt_strdup(name);
    if (with_parameters)
        return plain;
    drop_anonymous_namespaces(plain);
    return strlen(plain) > LONGEST_WHOLE_NAME ? without_template_arguments(plain) : plain;
}
