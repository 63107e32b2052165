#include "ptxrewrite/bulk.h"

#include "ptxrewrite/probe_state.h"
#include "ptxrewrite/routines.h"

enum { MOST_DIMENSIONS = 5 };

bool umt_is_bulk_copy(const struct umt_instruction *instruction)
{
    struct umt_tokens modifiers = instruction->modifiers;
    return umt_token_is(instruction->opcode, "cp") && umt_tokens_find(modifiers, ".bulk") &&
           umt_tokens_find(modifiers, ".global") && !umt_tokens_find(modifiers, ".prefetch");
}

static void append_tokens(struct umt_text *out, struct umt_tokens tokens)
{
    for (const struct umt_token *token = tokens.begin; token < tokens.end; token++)
        umt_text_append(out, token->text, token->length);
}

/* box = "[" map "," "{" coordinate { "," coordinate } "}" "]" */
static void append_box(struct umt_text *out, struct umt_tokens coordinates)
{
    unsigned rank = 1;
    for (const struct umt_token *token = coordinates.begin; token < coordinates.end; token++)
        rank += umt_token_is(token, ",");
    umt_text_printf(out, "%u, ", rank);
    append_tokens(out, coordinates);
    for (; rank < MOST_DIMENSIONS; rank++)
        umt_text_printf(out, ", 0");
}

/* Sets %umt_go if the copy is made and counts, and %umt_wide to its address or its map's. */
static void append_operands(struct umt_batch *batch, const struct umt_instruction *instruction,
                            struct umt_tokens address)
{
    struct umt_text *out = batch->out;
    umt_text_printf(out, "\n\tmov.pred %%umt_go, %s;\n\t", batch->in_kernel ? "1" : "%umt_on");
    if (instruction->guard.length)
        umt_text_printf(out, "and.pred %%umt_go, %%umt_go, %s%.*s;\n\t",
                        instruction->guard_negated ? "!" : "", UMT_SPELL(&instruction->guard));
    umt_text_printf(out, "mov.u64 %%umt_wide, %.*s;\n\tadd.s64 %%umt_wide, %%umt_wide, 0",
                    UMT_SPELL(address.begin));
    append_tokens(out, (struct umt_tokens){address.begin + 1, address.end});
    umt_text_printf(out, ";\n\t");
}

const char *umt_bulk_probe(struct umt_batch *batch, const struct umt_instruction *instruction,
                           const struct umt_ptx_symbols *symbols, uint32_t source,
                           const char *after)
{
    struct umt_tokens modifiers = instruction->modifiers;
    if (umt_tokens_find(modifiers, ".im2col .im2col_no_offs .im2col::w .im2col::w::128 "
                                   ".tile::gather4 .tile::scatter4"))
        return "of tensor copies, only those of tiles are probed";
    /* The destination comes first, among the spaces as among the operands. */
    const bool reads = !umt_token_is(
        umt_tokens_find(modifiers, ".global .shared .shared::cta .shared::cluster"), ".global");
    const bool is_tensor = umt_tokens_find(modifiers, ".tensor");
    struct umt_tokens place = umt_instruction_operand(instruction, reads);
    struct umt_tokens size = umt_instruction_operand(instruction, 2);
    const struct umt_token *address_end = umt_tokens_find(place, ", ]");
    const struct umt_token *open = umt_tokens_find(place, "{"),
                           *close = umt_tokens_find(place, "}");
    if (!address_end || address_end < place.begin + 2 ||
        (is_tensor ? !open || close < open + 2 : size.begin == size.end))
        return "its operands are not understood";
    unsigned bits = umt_ptx_symbols_register_bits(symbols, place.begin + 1);
    if (bits != 64 && (bits || is_tensor))
        return "its address is not in a 64-bit register";

    umt_batch_flush(batch, after);
    append_operands(batch, instruction, (struct umt_tokens){place.begin + 1, address_end});
    unsigned kind = reads                                   ? UMT_READ
                    : umt_tokens_find(modifiers, ".reduce") ? UMT_ATOMIC
                                                            : UMT_WRITE;
    umt_text_printf(batch->out,
                    "@%%umt_go call " UMT_ROUTINE_PREFIX "%s, (%%umt_view, %#x, %%umt_wide, ",
                    is_tensor ? "box" : "rows", source << UMT_SITE_SOURCE_SHIFT | kind);
    if (is_tensor)
        append_box(batch->out, (struct umt_tokens){open + 1, close});
    else
        append_tokens(batch->out, size);
    umt_text_printf(batch->out, "%s);\n\t", is_tensor ? "" : ", 0, 1");
    return NULL;
}
