#include "plans/pattern_index.h"

#include "support/numbers.h"

enum { LONGEST_PREFIX = 63 };

static uint64_t list_key(const char *text, size_t length, bool is_prefix, uint32_t tag)
{
    return umt_hash_bytes(text, length) + ((uint64_t)tag << 1 | is_prefix);
}

/* Copies what stands before the first wildcard, unquoted. Returns whether there is a wildcard. */
static bool copy_literal(const char *pattern, char *literal)
{
    for (; *pattern; pattern++) {
        if (*pattern == '\\' && pattern[1])
            pattern++;
        else if (strchr(UMT_GLOB_SIGNS, *pattern))
            break;
        *literal++ = *pattern;
    }
    *literal = '\0';
    return *pattern;
}

void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern, uint32_t tag)
{
    char *literal = umt_strdup(pattern);
    bool is_prefix = copy_literal(pattern, literal);
    size_t length = strlen(literal);
    if (is_prefix) {
        length = UMT_MIN(length, LONGEST_PREFIX);
        index->prefix_lengths |= UINT64_C(1) << length;
    }
    index->tag_bits |= tag;
    uint64_t *list = umt_map_at(&index->lists, list_key(literal, length, is_prefix, tag));
    umt_vec_push(&index->earlier, (uint32_t)*list);
    *list = ((*list >> 32) + 1) << 32 | (index->earlier.count - 1);
    free(literal);
}

/* It works from the end, so it needs no other room. */
static void merge_list(const struct umt_pattern_index *index, uint64_t key, umt_positions *found)
{
    const uint64_t *list = umt_map_find(&index->lists, key);
    if (!list)
        return;
    size_t old = found->count, added = *list >> 32, position = (uint32_t)*list;
    umt_vec_reserve(found, old + added);
    found->count += added;
    for (; added; added--, position = index->earlier.items[position]) {
        for (; old && found->items[old - 1] > position; old--)
            found->items[old + added - 1] = found->items[old - 1];
        found->items[old + added - 1] = position;
    }
}

void umt_pattern_index_find(const struct umt_pattern_index *index, const char *name, uint32_t tag,
                            umt_positions *found)
{
    if (!index->lists.count || tag & ~index->tag_bits)
        return;
    size_t length = strlen(name);
    merge_list(index, list_key(name, length, false, tag), found);
    for (uint64_t lengths = index->prefix_lengths; lengths; lengths &= lengths - 1) {
        size_t prefix = (size_t)__builtin_ctzll(lengths);
        if (prefix <= length)
            merge_list(index, list_key(name, prefix, true, tag), found);
    }
}

void umt_pattern_index_free(struct umt_pattern_index *index)
{
    umt_map_free(&index->lists);
    umt_vec_free(&index->earlier);
    umt_vec_free(&index->found);
    *index = (struct umt_pattern_index){0};
}
