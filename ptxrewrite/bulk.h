/* bulk.h: probes for bulk copies (TMA), of a range or of a box of a tensor map. */
#pragma once

#include "ptxrewrite/batch.h"

/* Whether it is one, to or from global memory. */
bool umt_is_bulk_copy(const struct umt_instruction *instruction);

/* Ends the batch at `after`, the instruction's end, and adds its probe there. Returns why it has
 * none, or NULL. `source` is a key of source_lines.h. */
const char *umt_bulk_probe(struct umt_batch *batch, const struct umt_instruction *instruction,
                           const struct umt_ptx_symbols *symbols, uint32_t source,
                           const char *after);
