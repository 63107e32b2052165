#include "support/map.h"

#include "support/numbers.h"
#include "support/vec.h"

static size_t home_of(const struct umt_map *map, uint64_t key)
{
    return umt_mix(key) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static struct umt_map_entry *entry_for(const struct umt_map *map, uint64_t key)
{
    size_t i = home_of(map, key);
    while (map->entries[i].used && map->entries[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

static void grow(struct umt_map *map)
{
    struct umt_map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = umt_calloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].used)
            *entry_for(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *umt_map_find(const struct umt_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    struct umt_map_entry *entry = entry_for(map, key);
    return entry->used ? &entry->value : NULL;
}

uint64_t *umt_map_at(struct umt_map *map, uint64_t key)
{
    uint64_t *known = umt_map_find(map, key);
    if (known)
        return known;
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    struct umt_map_entry *entry = entry_for(map, key);
    *entry = (struct umt_map_entry){.key = key, .used = true};
    map->count++;
    return &entry->value;
}

void umt_map_remove(struct umt_map *map, uint64_t key)
{
    if (!umt_map_find(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(entry_for(map, key) - map->entries);
    /* Pull back each later entry whose search would otherwise stop at the hole. */
    for (size_t i = (hole + 1) & mask; map->entries[i].used; i = (i + 1) & mask) {
        if (((i - home_of(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void umt_map_free(struct umt_map *map)
{
    free(map->entries);
    *map = (struct umt_map){0};
}

void *umt_map_pointer(const struct umt_map *map, uint64_t key)
{
    const uint64_t *value = umt_map_find(map, key);
    return value ? (void *)(uintptr_t)*value : NULL;
}

void umt_map_put_pointer(struct umt_map *map, uint64_t key, void *pointer)
{
    *umt_map_at(map, key) = (uintptr_t)pointer;
}

uint64_t umt_hash_bytes(const void *bytes, size_t count)
{
    uint64_t hash = umt_mix(count), lanes[4] = {0}, words[4]; /* which the CPU mixes side by side */
    size_t done = 0;
    for (; count - done >= sizeof words; done += sizeof words) {
        memcpy(words, (const char *)bytes + done, sizeof words);
        for (size_t i = 0; i < UMT_COUNT(lanes); i++)
            lanes[i] = umt_mix(lanes[i] ^ words[i]) + 1;
    }
    for (size_t i = 0; done && i < UMT_COUNT(lanes); i++)
        hash = umt_mix(hash ^ lanes[i]) + 1;
    for (; done < count; done += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, UMT_MIN(8, count - done));
        hash = umt_mix(hash ^ word) + 1;
    }
    return hash;
}

/* The key that holds the name, or would: names whose hashes collide take the keys that follow. */
static uint64_t key_for(const struct umt_names *table, const char *name)
{
    uint64_t key = umt_hash_bytes(name, strlen(name));
    for (;; key++) {
        const uint64_t *number = umt_map_find(&table->by_hash, key);
        if (!number || strcmp(table->names[*number], name) == 0)
            return key;
    }
}

bool umt_names_find(const struct umt_names *table, const char *name, size_t *number)
{
    const uint64_t *found = umt_map_find(&table->by_hash, key_for(table, name));
    if (found)
        *number = *found;
    return found;
}

size_t umt_names_intern(struct umt_names *table, const char *name)
{
    size_t number = table->count;
    if (umt_names_find(table, name, &number))
        return number;
    *umt_map_at(&table->by_hash, key_for(table, name)) = number;
    table->names = umt_vec_grown(table->names, &table->capacity, number + 1, sizeof(char *));
    table->names[table->count++] = umt_strdup(name);
    return number;
}

void umt_names_free(struct umt_names *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->names[i]);
    free(table->names);
    umt_map_free(&table->by_hash);
    *table = (struct umt_names){0};
}
