#include "tracker/line_counts.h"

enum { MOST_LAUNCH_ENTRIES = 1 << 18 };

static void add_pages(struct umt_line_counts *counts, const struct umt_launch *launch,
                      struct umt_map *sums)
{
    counts->stretches.count = 0;
    for (size_t i = 0; i < launch->page_count; i++) {
        const struct umt_page_use *use = &launch->pages[i];
        if (!use->source)
            continue;
        uint64_t accesses = 0;
        for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
            accesses += use->accesses[kind];
        umt_live_split_span(&counts->live, use, &counts->stretches);
        umt_vec_each (stretch, &counts->stretches)
            *umt_map_at(sums, stretch->alloc->id << 32 | use->source) +=
                umt_stretch_portion(&counts->stretches, stretch, accesses);
    }
}

static void forget_launches(struct umt_line_counts *counts)
{
    for (size_t i = 0; i < counts->launches.capacity; i++) {
        if (!counts->launches.entries[i].used)
            continue;
        struct umt_map *sums = (void *)(uintptr_t)counts->launches.entries[i].value;
        umt_map_free(sums);
        free(sums);
    }
    umt_map_free(&counts->launches);
    counts->launch_entries = 0;
}

/* A launch that repeats costs the same however many pages it has. */
static void add_launch(struct umt_line_counts *counts, const struct umt_launch *launch)
{
    if (!launch->pages_id) {
        add_pages(counts, launch, &counts->accesses);
        return;
    }
    struct umt_map *sums = umt_map_pointer(&counts->launches, launch->pages_id);
    if (!sums) {
        if (counts->launch_entries >= MOST_LAUNCH_ENTRIES)
            forget_launches(counts);
        sums = umt_calloc(1, sizeof *sums);
        add_pages(counts, launch, sums);
        umt_map_put_pointer(&counts->launches, launch->pages_id, sums);
        counts->launch_entries += 1 + sums->capacity;
    }
    for (size_t i = 0; i < sums->capacity; i++)
        if (sums->entries[i].used)
            *umt_map_at(&counts->accesses, sums->entries[i].key) += sums->entries[i].value;
}

void umt_line_counts_add(struct umt_line_counts *counts, const struct umt_event *event)
{
    if (event->type == UMT_EVENT_ALLOC || event->type == UMT_EVENT_FREE)
        forget_launches(counts);
    if (event->type == UMT_EVENT_ALLOC)
        umt_live_add(&counts->live, &event->alloc);
    else if (event->type == UMT_EVENT_FREE)
        umt_live_remove(&counts->live, event->ref.id);
    else if (event->type == UMT_EVENT_LAUNCH && counts->lines.by_key.count)
        add_launch(counts, &event->launch);
}

void umt_line_counts_emit(struct umt_line_counts *counts, umt_event_sink *sink, void *receiver)
{
    struct umt_map accesses = counts->accesses;
    counts->accesses = (struct umt_map){0};
    for (size_t i = 0; i < accesses.capacity; i++) {
        const struct umt_map_entry *entry = &accesses.entries[i];
        if (!entry->used || !entry->value)
            continue;
        struct umt_line_use use = {.alloc = entry->key >> 32, .accesses = entry->value};
        use.file = umt_source_lines_find(&counts->lines, (uint32_t)entry->key, &use.line);
        if (use.file)
            sink(receiver, &(struct umt_event){UMT_EVENT_LINE_USE, .line_use = use});
    }
    umt_map_free(&accesses);
}
