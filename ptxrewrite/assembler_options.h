/* assembler_options.h: the options of ptxas that shaped a module's machine code.
 *
 * They are no part of the text. Without them, a kernel that is assembled again may round otherwise,
 * cache otherwise, or take more registers than the program's launches leave it. */
#pragma once

#include "support/text.h"

/* PTX, and how to assemble it. A zeroed one is empty. */
struct umt_ptx_source {
    struct umt_text text;
    struct umt_text options; /* each followed by a space; empty if the defaults do */
};

/* Fills *source. `options` are a command line's. A limit on registers goes into the text, for each
 * kernel without bounds of its own; options that cannot change a result are dropped. */
void umt_ptx_source_set(struct umt_ptx_source *source, const char *ptx, size_t length,
                        const char *options, size_t options_length);
void umt_ptx_source_free(struct umt_ptx_source *source);
