/* pattern_index.h: find which of many patterns may match a name, without trying each.
 *
 * A tuned plan holds a pattern or more for every object, and nearly all of them spell one name. */
#pragma once

#include "support/map.h"
#include "support/vec.h"

#define UMT_GLOB_SIGNS "*?[\\"

typedef UMT_VEC(size_t) umt_positions;

/* A zeroed one is empty. */
struct umt_pattern_index {
    struct umt_names names;
    struct umt_map lists; /* by a name's number and a tag: its place in `by_key`, plus 1 */
    UMT_VEC(umt_positions) by_key;
    umt_positions globs, found;
    size_t count;
    uint32_t tag_bits; /* of all tags, to refuse most keys without hashing them */
};

/* A tag sets patterns of one name apart, so that a search need not meet them all. */
struct umt_pattern_key {
    const char *name;
    uint32_t tag;
};

/* Patterns take the positions 0, 1, and so on. NULL stands for one that may match any name. */
void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern);
void umt_pattern_index_add_tagged(struct umt_pattern_index *index, const char *pattern,
                                  uint32_t tag);
/* The positions worth trying, ascending. They last until the next call. */
const umt_positions *umt_pattern_index_find(struct umt_pattern_index *index, const char *name);
/* The same for any of several keys, which must differ. */
const umt_positions *umt_pattern_index_find_any(struct umt_pattern_index *index,
                                                const struct umt_pattern_key *keys, size_t count);
/* The patterns that spell just this name; NULL if none. `globs` has all others worth trying. */
const umt_positions *umt_pattern_index_exact(const struct umt_pattern_index *index,
                                             struct umt_pattern_key key);
void umt_pattern_index_free(struct umt_pattern_index *index);
