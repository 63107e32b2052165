#include "plans/pattern_index.h"

/* The one name that the pattern matches, for the caller to free; NULL if there may be others. */
static char *only_name(const char *pattern)
{
    char *name = umt_strdup(pattern), *end = name;
    for (; *pattern; pattern++) {
        if (*pattern == '\\' && pattern[1]) {
            pattern++;
        } else if (strchr(UMT_GLOB_SIGNS, *pattern)) {
            free(name);
            return NULL;
        }
        *end++ = *pattern;
    }
    *end = '\0';
    return name;
}

static uint64_t list_key(size_t name, uint32_t tag)
{
    return (uint64_t)name << 32 | tag;
}

void umt_pattern_index_add_tagged(struct umt_pattern_index *index, const char *pattern,
                                  uint32_t tag)
{
    char *name = pattern ? only_name(pattern) : NULL;
    umt_positions *list = &index->globs;
    if (name) {
        index->tag_bits |= tag;
        uint64_t *place =
            umt_map_at(&index->lists, list_key(umt_names_intern(&index->names, name), tag));
        if (!*place) {
            umt_vec_push(&index->by_key, (umt_positions){0});
            *place = index->by_key.count;
        }
        list = &index->by_key.items[*place - 1];
    }
    umt_vec_push(list, index->count);
    index->count++;
    free(name);
}

void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern)
{
    umt_pattern_index_add_tagged(index, pattern, 0);
}

const umt_positions *umt_pattern_index_exact(const struct umt_pattern_index *index,
                                             struct umt_pattern_key key)
{
    size_t number;
    if (!index->by_key.count || key.tag & ~index->tag_bits ||
        !umt_names_find(&index->names, key.name, &number))
        return NULL;
    const uint64_t *place = umt_map_find(&index->lists, list_key(number, key.tag));
    return place ? &index->by_key.items[*place - 1] : NULL;
}

/* Both ascend. It works from the end, so it needs no other room. */
static void merge_into(umt_positions *found, const umt_positions *more)
{
    size_t old = found->count, added = more->count;
    umt_vec_reserve(found, old + added);
    found->count += added;
    while (added) {
        size_t *last = &found->items[old + added - 1];
        bool is_old = old && found->items[old - 1] > more->items[added - 1];
        *last = is_old ? found->items[--old] : more->items[--added];
    }
}

const umt_positions *umt_pattern_index_find_any(struct umt_pattern_index *index,
                                                const struct umt_pattern_key *keys, size_t count)
{
    const umt_positions *result = &index->globs;
    for (size_t i = 0; i < count; i++) {
        const umt_positions *list = umt_pattern_index_exact(index, keys[i]);
        if (!list)
            continue;
        if (!result->count) {
            result = list;
            continue;
        }
        if (result != &index->found) {
            index->found.count = 0;
            merge_into(&index->found, result);
            result = &index->found;
        }
        merge_into(&index->found, list);
    }
    return result;
}

const umt_positions *umt_pattern_index_find(struct umt_pattern_index *index, const char *name)
{
    return umt_pattern_index_find_any(index, &(struct umt_pattern_key){.name = name}, 1);
}

void umt_pattern_index_free(struct umt_pattern_index *index)
{
    umt_vec_each (list, &index->by_key)
        umt_vec_free(list);
    umt_vec_free(&index->by_key);
    umt_vec_free(&index->globs);
    umt_vec_free(&index->found);
    umt_map_free(&index->lists);
    umt_names_free(&index->names);
    index->count = index->tag_bits = 0;
}
