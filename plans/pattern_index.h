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
    UMT_VEC(umt_positions) by_name;
    umt_positions globs, found;
    size_t count;
};

/* Patterns take the positions 0, 1, and so on. NULL stands for one that may match any name. */
void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern);
/* The positions worth trying, ascending. They last until the next call. */
const umt_positions *umt_pattern_index_find(struct umt_pattern_index *index, const char *name);
void umt_pattern_index_free(struct umt_pattern_index *index);
