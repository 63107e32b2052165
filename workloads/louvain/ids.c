/* From the ids of an edge list, which may be any numbers, to vertices counted from 0. */
#include "support/numbers.h"
#include "workloads/louvain/lines.h"

/* Where ids are dense, a table by id marks those that occur, and then holds their vertices. */
static uint64_t *number_by_table(struct parsed *parsed, uint64_t largest, uint64_t *count)
{
    uint32_t *table = umt_calloc(largest + 1, sizeof *table);
#pragma omp parallel for
    for (uint64_t i = 0; i < 2 * parsed->count; i++) {
        uint32_t *mark = &table[i % 2 ? parsed->entries[i / 2].to : parsed->entries[i / 2].from];
        if (!__atomic_load_n(mark, __ATOMIC_RELAXED))
            __atomic_store_n(mark, 1, __ATOMIC_RELAXED);
    }
    UMT_VEC(uint64_t) ids = {0};
    for (uint64_t id = 0; id <= largest; id++) {
        if (table[id]) {
            table[id] = ids.count;
            umt_vec_push(&ids, id);
        }
    }
#pragma omp parallel for
    for (uint64_t i = 0; i < parsed->count; i++) {
        parsed->entries[i].from = table[parsed->entries[i].from];
        parsed->entries[i].to = table[parsed->entries[i].to];
    }
    free(table);
    *count = ids.count;
    return ids.items;
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t place_of(uint64_t id, const uint64_t *ids, uint64_t count)
{
    return (const uint64_t *)bsearch(&id, ids, count, sizeof id, compare_ids) - ids;
}

static uint64_t *number_by_sorting(struct parsed *parsed, uint64_t *count)
{
    uint64_t *ids = umt_calloc(2 * parsed->count, sizeof *ids), distinct = 0;
    for (uint64_t i = 0; i < parsed->count; i++) {
        ids[2 * i] = parsed->entries[i].from;
        ids[2 * i + 1] = parsed->entries[i].to;
    }
    qsort(ids, 2 * parsed->count, sizeof *ids, compare_ids);
    for (uint64_t i = 0; i < 2 * parsed->count; i++)
        if (!distinct || ids[distinct - 1] != ids[i])
            ids[distinct++] = ids[i];
#pragma omp parallel for
    for (uint64_t i = 0; i < parsed->count; i++) {
        parsed->entries[i].from = place_of(parsed->entries[i].from, ids, distinct);
        parsed->entries[i].to = place_of(parsed->entries[i].to, ids, distinct);
    }
    *count = distinct;
    return umt_realloc(ids, distinct, sizeof *ids);
}

uint64_t *number_vertices(struct parsed *parsed, uint64_t *count)
{
    uint64_t largest = 0;
#pragma omp parallel for reduction(max : largest)
    for (uint64_t i = 0; i < parsed->count; i++)
        largest = UMT_MAX(largest, UMT_MAX(parsed->entries[i].from, parsed->entries[i].to));
    return largest / 16 <= parsed->count ? number_by_table(parsed, largest, count)
                                         : number_by_sorting(parsed, count);
}
