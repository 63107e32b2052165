/* map.h: a hash map from any 64-bit key to a 64-bit value, and a table that numbers strings.
 * A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/linkage.h"

UMT_BEGIN_C

struct umt_map_entry {
    uint64_t key, value;
    bool used;
};

struct umt_map {
    struct umt_map_entry *entries; /* to visit all, walk `capacity` entries and test `used` */
    size_t count, capacity;
};

/* Both results last until the next insertion or removal. */
uint64_t *umt_map_find(const struct umt_map *map, uint64_t key); /* NULL if absent */
uint64_t *umt_map_at(struct umt_map *map, uint64_t key);         /* inserts 0 if absent */
void umt_map_remove(struct umt_map *map, uint64_t key);
void umt_map_free(struct umt_map *map);

/* The same map with pointers for values. */
void *umt_map_pointer(const struct umt_map *map, uint64_t key); /* NULL if absent */
void umt_map_put_pointer(struct umt_map *map, uint64_t key, void *pointer);

struct umt_names {
    char **names; /* owned copies, by number */
    size_t count, capacity;
    struct umt_map by_hash;
};

/* Numbers count from 0, in order of first sight. */
size_t umt_names_intern(struct umt_names *table, const char *name);
bool umt_names_find(const struct umt_names *table, const char *name, size_t *number);
void umt_names_free(struct umt_names *table);

uint64_t umt_hash_bytes(const void *bytes, size_t count);

UMT_END_C
