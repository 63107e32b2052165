/* access.h: whether an instruction may reach global memory, and where. */
#pragma once

#include "ptxrewrite/opcodes.h"
#include "ptxrewrite/origins.h"
#include "support/access_kind.h"
#include "support/map.h"

#define UMT_MATH_TABLE_PREFIX "__cudart_"

/* What the names in a function stand for. A later declaration hides an earlier one. */
struct umt_ptx_symbols {
    struct umt_map registers; /* hash of the name or of its stem -> its bits; 1 for a predicate */
    const struct umt_map *variables; /* hashes of the module's names in global memory */
    struct umt_origins origins;
};

void umt_ptx_symbols_free(struct umt_ptx_symbols *symbols);

void umt_ptx_symbols_declare(struct umt_ptx_symbols *symbols, struct umt_tokens declaration);
/* 0 if the name is no register. */
unsigned umt_ptx_symbols_register_bits(const struct umt_ptx_symbols *symbols,
                                       const struct umt_token *name);

struct umt_ptx_site {
    enum umt_access_kind kind;
    unsigned bytes;
    bool generic; /* it may reach shared or local memory instead */
    struct umt_token base;
    bool narrow_base; /* a 32-bit register */
    int64_t offset;
    struct umt_token guard; /* these three are empty if absent */
    bool guard_negated;
    struct umt_token unless;      /* a predicate that cancels the access */
    struct umt_token unless_zero; /* a size that does */
    bool looped;                  /* the caller sets these two */
    uint32_t source;              /* a key of source_lines.h */
};

enum umt_ptx_site_verdict { UMT_SITE_NONE, UMT_SITE_FOUND, UMT_SITE_SKIPPED };

/* Sets the base, offset and bytes of a load from any space. False if they cannot be told. */
bool umt_ptx_site_of_load(const struct umt_instruction *load, struct umt_ptx_site *site);

/* `why` is set for a skipped site. The tables of CUDA's math library, as for `sin`, are not the
 * program's data, and so have no sites. */
enum umt_ptx_site_verdict umt_ptx_site_find(const struct umt_instruction *instruction,
                                            enum umt_opcode_class class,
                                            const struct umt_ptx_symbols *symbols,
                                            struct umt_ptx_site *site, const char **why);
