/* cubin.h: open one card's machine code, which is an ELF file. `size` may be SIZE_MAX. */
#pragma once

#include "support/elf.h"
#include "support/error.h"
#include "support/text.h"

#define UMT_CUBIN_DAMAGED "the cubin is cut short or damaged; build the program again"

bool umt_cubin_open(struct umt_elf *elf, const void *cubin, size_t size, struct umt_error *err);

/* Appends the PTX that it was assembled from. ptxas keeps that beside line information, which
 * Triton always asks for. False if there is none. */
bool umt_cubin_ptx(const void *cubin, size_t size, struct umt_text *ptx);
