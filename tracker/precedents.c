#include "tracker/precedents.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/memory.h"
#include "support/numbers.h"

/* A launch that sweeps the whole footprint takes about a 550th of it. */
enum { MOST_PRECEDENTS = 4096, FOOTPRINT_PER_BYTE = 64 };
#define LEAST_ROOM (16 * UMT_MIB)

struct umt_precedent {
    struct umt_precedents *table;
    unsigned references;
    bool settled, usable, followed;
    struct umt_counts counts;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* a leaf */

static uint64_t page_bytes(const struct umt_counts *counts)
{
    return counts->page_count * sizeof *counts->pages;
}

static void let_go(struct umt_precedent *precedent)
{
    if (!precedent || --precedent->references)
        return;
    precedent->table->bytes -= page_bytes(&precedent->counts);
    free(precedent->counts.pages);
    free(precedent);
}

static void let_all_go(struct umt_precedents *table)
{
    for (size_t i = 0; i < table->by_key.capacity; i++)
        if (table->by_key.entries[i].used)
            let_go((struct umt_precedent *)(uintptr_t)table->by_key.entries[i].value);
    umt_map_free(&table->by_key);
}

struct umt_precedent *umt_precedents_find(struct umt_precedents *table, uint64_t key, bool may_mix)
{
    pthread_mutex_lock(&lock);
    struct umt_precedent *precedent = umt_map_pointer(&table->by_key, key);
    if (precedent && (precedent->settled ? precedent->usable : !may_mix)) {
        precedent->references++;
        precedent->followed = true;
    } else {
        precedent = NULL;
    }
    pthread_mutex_unlock(&lock);
    return precedent;
}

struct umt_precedent *umt_precedents_add(struct umt_precedents *table, uint64_t key,
                                         uint64_t footprint)
{
    pthread_mutex_lock(&lock);
    table->room = LEAST_ROOM + footprint / FOOTPRINT_PER_BYTE;
    /* Starting afresh costs each launch that still repeats one more probed run. */
    if (table->by_key.count == MOST_PRECEDENTS || table->bytes >= table->room)
        let_all_go(table);
    struct umt_precedent *earlier = umt_map_pointer(&table->by_key, key), *precedent = NULL;
    if (!earlier || earlier->settled) {
        let_go(earlier);
        precedent = umt_calloc(1, sizeof *precedent);
        *precedent = (struct umt_precedent){table, .references = 2};
        umt_map_put_pointer(&table->by_key, key, precedent);
    }
    pthread_mutex_unlock(&lock);
    return precedent;
}

void umt_precedents_clear(struct umt_precedents *table)
{
    pthread_mutex_lock(&lock);
    let_all_go(table);
    pthread_mutex_unlock(&lock);
}

void umt_precedent_settle(struct umt_precedent *precedent, const struct umt_counts *counts)
{
    struct umt_precedents *table = precedent->table;
    pthread_mutex_lock(&lock);
    precedent->settled = true;
    precedent->usable = !counts->overflowed && !counts->mixed && table->bytes < table->room;
    if (precedent->usable || precedent->followed) {
        precedent->counts =
            (struct umt_counts){.pages = umt_calloc(counts->page_count, sizeof *counts->pages),
                                .page_count = counts->page_count,
                                .overflowed = counts->overflowed};
        if (counts->page_count)
            memcpy(precedent->counts.pages, counts->pages, page_bytes(counts));
        table->bytes += page_bytes(counts);
    }
    pthread_mutex_unlock(&lock);
}

const struct umt_counts *umt_precedent_counts(const struct umt_precedent *precedent)
{
    return &precedent->counts;
}

void umt_precedent_release(struct umt_precedent *precedent)
{
    if (!precedent)
        return;
    pthread_mutex_lock(&lock);
    let_go(precedent);
    pthread_mutex_unlock(&lock);
}
