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

void umt_pattern_index_add(struct umt_pattern_index *index, const char *pattern)
{
    char *name = pattern ? only_name(pattern) : NULL;
    umt_positions *list = &index->globs;
    if (name) {
        size_t number = umt_names_intern(&index->names, name);
        if (number == index->by_name.count)
            umt_vec_push(&index->by_name, (umt_positions){0});
        list = &index->by_name.items[number];
    }
    umt_vec_push(list, index->count);
    index->count++;
    free(name);
}

const umt_positions *umt_pattern_index_find(struct umt_pattern_index *index, const char *name)
{
    size_t number, globs = 0;
    if (!umt_names_find(&index->names, name, &number))
        return &index->globs;
    index->found.count = 0;
    umt_vec_each (position, &index->by_name.items[number]) {
        for (; globs < index->globs.count && index->globs.items[globs] < *position; globs++)
            umt_vec_push(&index->found, index->globs.items[globs]);
        umt_vec_push(&index->found, *position);
    }
    for (; globs < index->globs.count; globs++)
        umt_vec_push(&index->found, index->globs.items[globs]);
    return &index->found;
}

void umt_pattern_index_free(struct umt_pattern_index *index)
{
    umt_vec_each (list, &index->by_name)
        umt_vec_free(list);
    umt_vec_free(&index->by_name);
    umt_vec_free(&index->globs);
    umt_vec_free(&index->found);
    umt_names_free(&index->names);
    index->count = 0;
}
