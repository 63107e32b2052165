/* file_kind.c: tell a profile from a log by its first bytes. */
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "recording/import/import.h"

static bool begins_with(const char *head, const char *magic)
{
    return !strncmp(head, magic, strlen(magic));
}

enum umt_file_kind umt_file_kind_of(const char *path)
{
    /* Only a regular file is read: the bytes of a pipe would be gone. */
    struct stat status;
    gzFile file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? gzopen(path, "rb") : NULL;
    if (!file)
        return UMT_FILE_LOG;
    char head[32] = "";
    gzread(file, head, sizeof head);
    bool is_packed = !gzdirect(file);
    gzclose(file);
    if (begins_with(head, "SQLite format 3"))
        return is_packed ? UMT_FILE_PACKED_DATABASE : UMT_FILE_DATABASE;
    return begins_with(head, "NVIDIA Tegra Profiler Report") ? UMT_FILE_NSIGHT_REPORT
                                                             : UMT_FILE_LOG;
}
