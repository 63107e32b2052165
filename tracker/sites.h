/* sites.h: name an allocation after the place that asked for it.
 *
 * The name is "function@N": the Nth place in that function to allocate, by order of first use, so
 * that it survives a rebuild with moved lines. Stripped code gets "module+0xoffset@N". Frames of
 * umtune, of NVIDIA's libraries and of allocator wrappers are skipped.
 *
 * Where Python called, the name is "file.py:line" of the user's own code, and in PyTorch's backward
 * pass "backward". One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct umt_sites;

struct umt_site {
    char *name, *place; /* place: file:line, or module+offset; empty if not asked for */
};

/* `wrappers` are more globs of functions to skip, and must last. */
struct umt_sites *umt_sites_create(char *const *wrappers, size_t wrapper_count, bool with_places);
/* The calls that led here, from the site outwards, a line for each. For the caller to free; empty
 * without places. */
char *umt_sites_stack(struct umt_sites *sites);
/* The site of the present call, kept for good. */
const struct umt_site *umt_sites_here(struct umt_sites *sites);
