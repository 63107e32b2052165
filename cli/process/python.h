/* python.h: hand over to a module of the Python package in analysis/.
 *
 * The interpreter is $UMTUNE_PYTHON, else the one beside this program, else python3 on the PATH. */
#pragma once

#include "support/error.h"

/* Becomes `umtune.MODULE.main(arguments)`, whose result is the exit status. The module can call
 * this program again through umtune.command. `arguments` ends in NULL. Returns only on failure,
 * with the exit status. */
int umt_python_exec(const char *module, char *const *arguments, struct umt_error *err);
