/* opcodes.h: what each PTX instruction means to a probe. */
#pragma once

#include "ptxrewrite/lexer.h"

enum umt_opcode_class {
    UMT_OPCODE_UNKNOWN,
    UMT_OPCODE_PLAIN, /* touches no global memory, and changes at most its first operand */
    UMT_OPCODE_FLOW,  /* may leave the basic block, or wait for other threads */
    UMT_OPCODE_LOAD,
    UMT_OPCODE_STORE,
    UMT_OPCODE_ATOMIC,
    UMT_OPCODE_COPY,
    UMT_OPCODE_MATRIX,
    UMT_OPCODE_OPAQUE, /* reaches memory through a handle, so it shows no address */
};

enum umt_opcode_class umt_opcode_class(const struct umt_token *opcode);
