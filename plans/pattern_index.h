/* pattern_index.h: find which of many patterns may match a name, without trying each.
 *
 * A tuned plan holds a pattern or more for every object. Each is filed under the one name that it
 * spells, or else under the text before its first wildcard. */
#pragma once

#include "support/map.h"
#include "support/vec.h"

#define UMT_GLOB_SIGNS "*?[\\"

typedef UMT_VEC(size_t) umt_positions;

/* A zeroed one is empty. Patterns that are filed together form a list, from the last one back. */
struct umt_pattern_index {
    struct umt_map lists;      /* by a hash of text and tag: length << 32 | last position */
    UMT_VEC(uint32_t) earlier; /* by position: the one before it in its list */
    uint64_t prefix_lengths;   /* bit n: some pattern is filed under its first n bytes */
    uint32_t tag_bits;         /* of all tags, to refuse most searches without hashing */
    umt_positions found;       /* for an owner that searches often */
};

/* Patterns take the positions 0, 1, and so on. A tag sets patterns of one name apart, so that a
 * search need not meet them all. */
void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern, uint32_t tag);
/* Adds the patterns of that tag that are worth trying to `found`, which stays ascending. */
void umt_pattern_index_find(const struct umt_pattern_index *index, const char *name, uint32_t tag,
                            umt_positions *found);
void umt_pattern_index_free(struct umt_pattern_index *index);
