#include "recording/demangle.h"

#include <libiberty/demangle.h>

#include "support/memory.h"

char *umt_demangle(const char *name, bool with_parameters)
{
    char *plain = cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
    return plain ? plain : umt_strdup(name);
}
