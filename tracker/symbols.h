/* symbols.h: what is at an address of this process's code. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct umt_symbols;

struct umt_frame {
    uintptr_t address, offset; /* in the process, and in its module */
    const char *module;        /* the file's name, without folders */
    char *function;            /* demangled, without result or parameters; NULL if stripped */
    struct umt_code_file *file;
};

struct umt_symbols *umt_symbols_create(bool with_lines);
/* For a return address. The result is kept for good. */
const struct umt_frame *umt_symbols_frame(struct umt_symbols *symbols, uintptr_t address);
/* "file:line", or "module+0xoffset" without line information, for the caller to free. */
char *umt_symbols_place(const struct umt_frame *frame);
