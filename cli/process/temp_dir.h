/* temp_dir.h: a private folder under TMPDIR, for the length of one command. */
#pragma once

#include "support/error.h"

/* Its absolute path, or NULL. */
char *umt_temp_dir_make(struct umt_error *err);
/* Removes it with all that it holds, and frees the path. Accepts NULL. */
void umt_temp_dir_remove(char *path);
/* The same from the background, once no process has the path in its environment. */
void umt_temp_dir_remove_later(char *path);
