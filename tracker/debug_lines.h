/* debug_lines.h: the source line of an address in a program's file.
 *
 * libdw reads it, and is opened at run time: a machine without it merely has no lines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct Dwarf;

/* Call it once, first. */
void umt_debug_lines_start(void);
/* Kept for good. NULL if the file has no debug information, or the machine no libdw. */
struct Dwarf *umt_debug_lines_open(const char *path);
/* The source file of an address as it was linked, or NULL. */
const char *umt_debug_lines_find(struct Dwarf *dwarf, uintptr_t address, int *line);
