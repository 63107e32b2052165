#include "ptxrewrite/access.h"

#include "support/numbers.h"

#define OTHER_SPACES                                                                         \
    ".param .shared .local .const .param::entry .param::func .shared::cta .shared::cluster " \
    ".async .bulk"

enum { PREDICATE_BITS = 1 };

/* `.reg .b32 %r<9>` declares %r0 to %r8. Such a stem has a hash of its own. */
static uint64_t stem_hash(struct umt_token name)
{
    while (name.length && name.text[name.length - 1] >= '0' && name.text[name.length - 1] <= '9')
        name.length--;
    return ~umt_token_hash(&name);
}

void umt_ptx_symbols_declare(struct umt_ptx_symbols *symbols, struct umt_tokens declaration)
{
    unsigned bits = PREDICATE_BITS;
    for (const struct umt_token *token = declaration.begin; token < declaration.end; token++) {
        if (umt_token_is(token, ".pred") || umt_token_type_bytes(token))
            bits = UMT_MAX(8 * umt_token_type_bytes(token), PREDICATE_BITS);
        if (token->kind != UMT_TOKEN_NAME)
            continue;
        bool is_stem = token + 1 < declaration.end && umt_token_is(token + 1, "<");
        *umt_map_at(&symbols->registers, is_stem ? stem_hash(*token) : umt_token_hash(token)) =
            bits;
    }
}

unsigned umt_ptx_symbols_register_bits(const struct umt_ptx_symbols *symbols,
                                       const struct umt_token *name)
{
    const uint64_t *bits = umt_map_find(&symbols->registers, umt_token_hash(name));
    if (!bits)
        bits = umt_map_find(&symbols->registers, stem_hash(*name));
    return bits ? *bits : 0;
}

void umt_ptx_symbols_free(struct umt_ptx_symbols *symbols)
{
    umt_map_free(&symbols->registers);
    umt_origins_free(&symbols->origins);
}

/* address = "[" ( name | number ) { ( "+" | "-" ) { "-" } number } "]" */
static bool parse_address(struct umt_tokens operands, struct umt_ptx_site *site)
{
    const struct umt_token *token = umt_tokens_find(operands, "[");
    if (!token || (token[1].kind != UMT_TOKEN_NAME && token[1].kind != UMT_TOKEN_NUMBER))
        return false;
    site->base = token[1];
    for (token += 2; umt_token_among(token, "+ -"); token++) {
        bool negative = false;
        for (; umt_token_among(token, "+ -"); token++)
            negative ^= umt_token_is(token, "-");
        int64_t term;
        if (!umt_token_integer(token, &term) || term > UINT32_MAX)
            return false;
        site->offset += negative ? -term : term;
    }
    return umt_token_is(token, "]");
}

static unsigned access_bytes(struct umt_tokens modifiers)
{
    unsigned element = 0;
    for (const struct umt_token *token = modifiers.begin; token < modifiers.end; token++)
        element += element ? 0 : umt_token_type_bytes(token);
    const struct umt_token *vector = umt_tokens_find(modifiers, ".v2 .v4 .v8");
    return element * (vector ? vector->text[2] - '0' : 1);
}

bool umt_ptx_site_of_load(const struct umt_instruction *load, struct umt_ptx_site *site)
{
    *site = (struct umt_ptx_site){.bytes = access_bytes(load->modifiers)};
    return site->bytes && parse_address(load->operands, site);
}

static bool reads_math_table(const struct umt_instruction *load,
                             const struct umt_ptx_symbols *symbols)
{
    struct umt_ptx_site site;
    if (!umt_tokens_find(load->modifiers, ".nc") || !umt_ptx_site_of_load(load, &site))
        return false;
    const struct umt_token *name = umt_origin_of(&symbols->origins, &site.base).name;
    return name && umt_token_starts_with(name, UMT_MATH_TABLE_PREFIX);
}

static enum umt_ptx_site_verdict skip(const char **why, const char *reason)
{
    *why = reason;
    return UMT_SITE_SKIPPED;
}

static enum umt_ptx_site_verdict locate(struct umt_tokens operands,
                                        const struct umt_ptx_symbols *symbols,
                                        struct umt_ptx_site *site, const char **why)
{
    if (!site->bytes)
        return skip(why, "its size is not known");
    if (!parse_address(operands, site))
        return skip(why, "its address is not a name plus a constant");
    unsigned bits = umt_ptx_symbols_register_bits(symbols, &site->base);
    site->narrow_base = bits && bits < 64;
    bool names_variable = !bits && site->base.kind == UMT_TOKEN_NAME;
    if (site->generic && names_variable &&
        !umt_map_find(symbols->variables, umt_token_hash(&site->base)))
        return skip(why, "its address is a name outside global memory, or in another module");
    return UMT_SITE_FOUND;
}

/* cp.async [shared], [global], size [, source size | ignore source] [, cache policy] */
static enum umt_ptx_site_verdict find_in_copy(const struct umt_instruction *instruction,
                                              const struct umt_ptx_symbols *symbols,
                                              struct umt_ptx_site *site, const char **why)
{
    if (!umt_tokens_find(instruction->modifiers, ".global") ||
        umt_tokens_find(instruction->modifiers, ".prefetch .bulk")) /* see bulk.h */
        return UMT_SITE_NONE;
    int64_t bytes;
    if (umt_token_integer(umt_instruction_operand(instruction, 2).begin, &bytes) && bytes <= 16)
        site->bytes = bytes;
    struct umt_tokens condition = umt_instruction_operand(instruction, 3);
    struct umt_tokens policy = umt_instruction_operand(instruction, 4);
    bool is_policy =
        policy.begin == policy.end && umt_tokens_find(instruction->modifiers, ".L2::cache_hint");
    if (condition.begin < condition.end && !is_policy) {
        if (condition.end - condition.begin > 1)
            return skip(why, "its source size is an expression");
        bool is_predicate =
            umt_ptx_symbols_register_bits(symbols, condition.begin) == PREDICATE_BITS;
        *(is_predicate ? &site->unless : &site->unless_zero) = *condition.begin;
    }
    return locate(umt_instruction_operand(instruction, 1), symbols, site, why);
}

enum umt_ptx_site_verdict umt_ptx_site_find(const struct umt_instruction *instruction,
                                            enum umt_opcode_class class,
                                            const struct umt_ptx_symbols *symbols,
                                            struct umt_ptx_site *site, const char **why)
{
    if (class == UMT_OPCODE_PLAIN || class == UMT_OPCODE_FLOW)
        return UMT_SITE_NONE;
    *site = (struct umt_ptx_site){.guard = instruction->guard,
                                  .guard_negated = instruction->guard_negated};
    struct umt_tokens modifiers = instruction->modifiers;
    if (class == UMT_OPCODE_UNKNOWN)
        return skip(why, "this opcode is unknown");
    if (class == UMT_OPCODE_OPAQUE)
        return skip(why, "it reaches memory through a handle");
    if (class == UMT_OPCODE_COPY)
        return find_in_copy(instruction, symbols, site, why);

    site->generic = !umt_tokens_find(modifiers, ".global");
    if (site->generic && umt_tokens_find(modifiers, OTHER_SPACES))
        return UMT_SITE_NONE;
    if (class == UMT_OPCODE_LOAD && reads_math_table(instruction, symbols))
        return UMT_SITE_NONE;
    if (class == UMT_OPCODE_MATRIX)
        return umt_tokens_find(modifiers, ".load .store")
                   ? skip(why, "matrix fragments are not probed")
                   : UMT_SITE_NONE;
    site->kind = class == UMT_OPCODE_LOAD    ? UMT_READ
                 : class == UMT_OPCODE_STORE ? UMT_WRITE
                                             : UMT_ATOMIC;
    site->bytes = access_bytes(modifiers);
    return locate(instruction->operands, symbols, site, why);
}
