#include "cli/process/python.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/common/paths.h"
#include "support/numbers.h"
#include "support/text.h"
#include "support/vec.h"

/* Not PYTHONPATH, which the user's program would inherit; and not the working folder, where a
 * file could pass for a module. A wheel has its package on the usual path. */
static const char bootstrap[] =
    "import sys\n"
    "sys.path[:] = [sys.argv[1], *filter(None, sys.path)]\n"
    "if sys.version_info < (3, 10):\n"
    "    sys.exit('umtune needs Python 3.10 or later; set UMTUNE_PYTHON to one')\n"
    "try:\n"
    "    from umtune.command import enter\n"
    "except ImportError:\n"
    "    sys.exit(sys.executable + ' lacks the package umtune; set UMTUNE_PYTHON to the Python'\n"
    "             ' that umtune was installed into')\n"
    "sys.exit(enter(sys.argv[2], sys.argv[3], sys.argv[4:]))\n";

/* Links are not followed: a virtual environment's Python is one. */
static char *find_python(void)
{
    static const char *const beside[] = {"python3", "python", "../venv/bin/python3"};
    const char *chosen = getenv("UMTUNE_PYTHON");
    if (chosen && *chosen)
        return umt_strdup(chosen);
    char *folder = umt_path_beside_command("."), *path = NULL;
    for (size_t i = 0; i < UMT_COUNT(beside) && (!path || access(path, X_OK) != 0); i++) {
        free(path);
        path = umt_format("%s/%s", folder, beside[i]);
    }
    free(folder);
    if (access(path, X_OK) == 0)
        return path;
    free(path);
    return umt_strdup("python3");
}

int umt_python_exec(const char *module, char *const *arguments, struct umt_error *err)
{
    char *self = umt_path_absolute("/proc/self/exe"), *python = find_python();
    char *packages = umt_path_beside_command("../share/umtune/python");

    UMT_VEC(const char *) words = {0};
    const char *first[] = {python, "-c", bootstrap, packages, self, module};
    for (size_t i = 0; i < UMT_COUNT(first); i++)
        umt_vec_push(&words, first[i]);
    do
        umt_vec_push(&words, *arguments);
    while (*arguments++);

    fflush(NULL);
    execvp(python, (char *const *)words.items);
    umt_error_set(err,
                  "cannot start %s: %s; install Python 3.10 or later with matplotlib, or set "
                  "UMTUNE_PYTHON to one",
                  python, strerror(errno));
    umt_vec_free(&words);
    free(packages);
    free(python);
    free(self);
    return UMT_EXIT_FAILURE;
}
