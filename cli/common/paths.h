/* paths.h: file names that commands work out. The caller frees each result that is not const. */
#pragma once

#include "support/file.h"

/* After a recording's name: that of a later run, which has not succeeded. */
#define UMT_PARTIAL_SUFFIX ".partial"

/* A path from the folder of the running command, such as "../lib/libumtune-preload.so". */
char *umt_path_beside_command(const char *relative);
/* Links are followed if the file exists. */
char *umt_path_absolute(const char *path);
/* Where the extension begins, or the end of the path. */
const char *umt_path_extension(const char *path);
/* %r becomes this process's rank. In a job of several, a file without it gains ".RANK". */
char *umt_path_for_rank(const char *pattern);
/* The part of a program's argument that may name a file, as in --input=FILE. */
const char *umt_path_in_argument(const char *argument);
