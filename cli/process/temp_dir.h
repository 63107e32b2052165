/* temp_dir.h: a private folder under TMPDIR, for the length of one command. */
#pragma once

#include "support/error.h"

/* Its absolute path, or NULL. */
char *umt_scratch_make(struct umt_error *err);
/* Removes it with all that it holds, and frees the path. Accepts NULL. */
void umt_scratch_remove(char *path);
