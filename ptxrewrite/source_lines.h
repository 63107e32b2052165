/* source_lines.h: the lines of source that PTX names with `.file` and `.loc` (nvcc -lineinfo).
 *
 * A line's key is a hash of its file and number, so it is the same in every module, and whether
 * probes were added at build time or at load time. Code that was inlined from the toolkit's or the
 * system's headers counts for the line that called it. A zeroed table is empty. */
#pragma once

#include "support/map.h"

struct umt_source_lines {
    struct umt_names files;
    struct umt_map by_key; /* the file's number << 32 | the line */
};

/* Adds a module's lines. `keys`, unless NULL, gains the key of each `.loc` under its address. */
void umt_source_lines_read(struct umt_source_lines *lines, const char *ptx, size_t length,
                           struct umt_map *keys);
/* The file, or NULL if the key is unknown. It lasts as long as the table. */
const char *umt_source_lines_find(const struct umt_source_lines *lines, uint32_t key,
                                  uint32_t *line);
void umt_source_lines_free(struct umt_source_lines *lines);
