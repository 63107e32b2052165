#include "tracker/line_counts.h"

static void add_page(struct umt_line_counts *counts, const struct umt_page_use *use, bool is_first)
{
    uint64_t accesses = 0;
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++)
        accesses += use->accesses[kind];
    (is_first ? umt_live_split_page : umt_live_split_next_page)(&counts->live, use->page,
                                                                &counts->stretches);
    umt_vec_each (stretch, &counts->stretches)
        *umt_map_at(&counts->accesses, stretch->alloc->id << 32 | use->source) +=
            umt_stretch_portion(&counts->stretches, stretch, accesses);
}

void umt_line_counts_add(struct umt_line_counts *counts, const struct umt_event *event)
{
    if (event->type == UMT_EVENT_ALLOC)
        umt_live_add(&counts->live, &event->alloc);
    else if (event->type == UMT_EVENT_FREE)
        umt_live_remove(&counts->live, event->ref.id);
    else if (event->type == UMT_EVENT_LAUNCH && counts->lines.by_key.count)
        for (size_t i = 0, added = 0; i < event->launch.page_count; i++)
            if (event->launch.pages[i].source)
                add_page(counts, &event->launch.pages[i], !added++);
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
