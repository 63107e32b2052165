/* register_limit.h: carry -maxrregcount over into PTX.
 *
 * It is an option of the assembler and no part of the text. Without it, a kernel that is assembled
 * again may take more registers than the program's launches leave it. */
#pragma once

#include "support/text.h"

/* The limit among an assembler's options, or 0. */
unsigned umt_register_limit(const char *options, size_t length);
/* Gives the limit, unless it is 0, to each kernel that has no bounds of its own. */
void umt_append_with_register_limit(struct umt_text *out, const char *ptx, size_t length,
                                    unsigned limit);
