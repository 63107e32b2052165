#include "ptxrewrite/origins.h"

#define SEVERAL UINT64_MAX

enum { LONGEST_CHAIN = 8 };

/* add x, x, ... */
static bool is_step(const struct umt_instruction *instruction)
{
    const struct umt_token *operands = instruction->operands.begin;
    return umt_token_is(instruction->opcode, "add") && instruction->operands.end - operands > 4 &&
           umt_token_is(&operands[1], ",") && umt_token_same(&operands[0], &operands[2]);
}

struct umt_origins umt_origins_read(const struct umt_function *function)
{
    struct umt_origins origins = {.function = function};
    for (size_t i = 0; i < function->statements.count; i++) {
        if (function->statements.items[i].kind != UMT_STATEMENT_INSTRUCTION)
            continue;
        struct umt_instruction instruction = umt_instruction_at(function, i);
        struct umt_tokens written = umt_instruction_operand(&instruction, 0);
        if (umt_token_is(written.begin, "["))
            continue;
        if (is_step(&instruction)) {
            *umt_map_at(&origins.stepped, umt_token_hash(written.begin)) = true;
            continue;
        }
        for (const struct umt_token *name = written.begin; name < written.end; name++) {
            uint64_t hash = umt_token_hash(name);
            bool is_only = written.end - written.begin == 1 && !instruction.guard.length &&
                           !umt_map_find(&origins.writers, hash);
            *umt_map_at(&origins.writers, hash) = is_only ? i : SEVERAL;
        }
    }
    return origins;
}

struct umt_origin umt_origin_of(const struct umt_origins *origins, const struct umt_token *name)
{
    struct umt_origin origin = {name, .has_offset = true};
    for (int link = 0; link < LONGEST_CHAIN && origin.name->kind == UMT_TOKEN_NAME; link++) {
        uint64_t hash = umt_token_hash(origin.name);
        const uint64_t *writer = umt_map_find(&origins->writers, hash);
        origin.has_offset &= !umt_map_find(&origins->stepped, hash);
        if (!writer)
            return origin;
        if (*writer == SEVERAL)
            break;
        struct umt_instruction instruction = umt_instruction_at(origins->function, *writer);
        struct umt_tokens first = umt_instruction_operand(&instruction, 1);
        struct umt_tokens second = umt_instruction_operand(&instruction, 2);
        if (!umt_token_among(instruction.opcode, "mov add") || first.end - first.begin != 1)
            break;
        int64_t term;
        if (second.end - second.begin == 1 && umt_token_integer(second.begin, &term) &&
            term <= UINT32_MAX)
            origin.offset += term;
        else if (second.begin < second.end)
            origin.has_offset = false;
        origin.name = first.begin;
    }
    return (struct umt_origin){0};
}

void umt_origins_free(struct umt_origins *origins)
{
    umt_map_free(&origins->writers);
    umt_map_free(&origins->stepped);
}
