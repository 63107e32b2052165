/* cubin.h: open one card's machine code, which is an ELF file. `size` may be SIZE_MAX. */
#pragma once

#include "ptxrewrite/assembler_options.h"
#include "support/elf.h"
#include "support/error.h"

#define UMT_CUBIN_DAMAGED "the cubin is cut short or damaged; build the program again"

bool umt_cubin_open(struct umt_elf *elf, const void *cubin, size_t size, struct umt_error *err);

/* Gives the PTX that it was assembled from. ptxas keeps that beside line information, which
 * Triton always asks for. False if there is none. */
bool umt_cubin_ptx(const void *cubin, size_t size, struct umt_ptx_source *source);

/* The virtual architecture of the PTX that it was assembled from (90), or 0 if it does not say. */
unsigned umt_cubin_virtual_architecture(const void *cubin, size_t size);
