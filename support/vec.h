/* vec.h: a growing array of any type, for C. A zeroed one is empty; growth moves the items.
 *
 *     UMT_VEC(int) primes = {0};
 *     umt_vec_push(&primes, 2);
 *     umt_vec_each (prime, &primes)
 *         printf("%d\n", *prime);
 *     umt_vec_free(&primes);
 *
 * The macros evaluate `vec` more than once. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "support/memory.h"

#define UMT_VEC(type)           \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

static inline void *umt_vec_grown(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t larger = wanted > 2 * *capacity + 8 ? wanted : 2 * *capacity + 8;
    items = umt_realloc(items, larger, size);
    *capacity = larger;
    return items;
}

#define umt_vec_reserve(vec, wanted) \
    ((vec)->items = umt_vec_grown((vec)->items, &(vec)->capacity, wanted, sizeof *(vec)->items))

#define umt_vec_push(vec, ...)                      \
    do {                                            \
        umt_vec_reserve(vec, (vec)->count + 1);     \
        (vec)->items[(vec)->count] = (__VA_ARGS__); \
        (vec)->count++;                             \
    } while (0)

#define umt_vec_insert(vec, index, ...)                         \
    do {                                                        \
        size_t at_ = (index);                                   \
        umt_vec_reserve(vec, (vec)->count + 1);                 \
        memmove((vec)->items + at_ + 1, (vec)->items + at_,     \
                ((vec)->count++ - at_) * sizeof *(vec)->items); \
        (vec)->items[at_] = (__VA_ARGS__);                      \
    } while (0)

/* Keeps the order of the rest. */
#define umt_vec_remove(vec, index)                              \
    do {                                                        \
        size_t at_ = (index);                                   \
        memmove((vec)->items + at_, (vec)->items + at_ + 1,     \
                (--(vec)->count - at_) * sizeof *(vec)->items); \
    } while (0)

#define umt_vec_each(item, vec)                          \
    for (__typeof__(&*(vec)->items) item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#define umt_vec_sort(vec, compare) \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define umt_vec_free(vec) (free((vec)->items), (void)memset((vec), 0, sizeof *(vec)))
