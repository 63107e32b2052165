/* demangle.h: a kernel's name as its author wrote it. */
#pragma once

#include <stdbool.h>

/* For the caller to free. A name that is not mangled comes back as it is. Without parameters it is
 * meant for tables, so anonymous namespaces go, and long template arguments become <...>. */
char *umt_demangle(const char *name, bool with_parameters);
