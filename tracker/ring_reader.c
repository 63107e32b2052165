#include "tracker/ring_reader.h"

#include "recording/spans.h"
#include "support/numbers.h"

#define TIME_MASK ((UINT64_C(1) << UMT_LOG_TIME_BITS) - 1)

/* Telling the GPU of each single message would keep the line travelling. */
enum { ACKNOWLEDGE_EVERY = 1024 };

/* The most entries that are read before the GPU hears of the room. */
enum { LOG_PORTION = UMT_LOG_ENTRIES / 4 };

/* What the GPU wrote is in no cache of the CPU's. */
enum { PREFETCHED_MESSAGES = 16 };

static bool peek(const struct umt_ring_reader *reader, union umt_message_words *message)
{
    const uint64_t *later =
        reader->mailbox->ring[(reader->taken + PREFETCHED_MESSAGES) % UMT_RING_MESSAGES].words;
    __builtin_prefetch(later);
    __builtin_prefetch(later + UMT_SEAL);
    const uint64_t *shared = reader->mailbox->ring[reader->taken % UMT_RING_MESSAGES].words;
    uint64_t seal = __atomic_load_n(&shared[UMT_SEAL], __ATOMIC_ACQUIRE);
#pragma GCC unroll 16
    for (unsigned i = 0; i < UMT_SEAL; i++)
        message->words[i] = __atomic_load_n(&shared[i], __ATOMIC_RELAXED);
    message->words[UMT_SEAL] = seal;
    return seal == umt_message_seal(message, reader->taken, seal & UMT_SEAL_LABEL);
}

static unsigned count_arrived(const struct umt_ring_reader *reader, uint64_t wanted)
{
    unsigned count = 0;
    for (; count < UMT_MIN(wanted, (uint64_t)LOG_PORTION); count++) {
        const struct umt_log_entry *entry =
            &reader->log[(reader->log_taken + count) % UMT_LOG_ENTRIES];
        if (!__atomic_load_n(&entry->when, __ATOMIC_ACQUIRE) ||
            !__atomic_load_n(&entry->where, __ATOMIC_RELAXED))
            break;
    }
    return count;
}

/* When reading `ahead`, what follows a full log is the next launch's if an end is waiting. That end
 * came before those entries, so one look after counting them is enough. */
static void read_log(struct umt_ring_reader *reader, uint64_t wanted, bool ahead)
{
    union umt_message_words waiting;
    unsigned count = count_arrived(reader, wanted);
    bool may_have_ended = ahead && peek(reader, &waiting);
    for (; count; count--, reader->log_taken++) {
        struct umt_log_entry *entry = &reader->log[reader->log_taken % UMT_LOG_ENTRIES];
        struct umt_ring_reader_slot *slot = &reader->slots[(entry->where >> 8) % UMT_SLOTS];
        if (slot->log.count < UMT_MAX_LOGGED_ACCESSES)
            umt_vec_push(&slot->log, (struct umt_logged){reader->log_taken, *entry});
        else if (may_have_ended)
            break;
        else
            slot->log_overflowed = true;
        *entry = (struct umt_log_entry){0};
    }
    __atomic_store_n(&reader->mailbox->log_taken, reader->log_taken, __ATOMIC_RELEASE);
}

static int by_time(const void *left, const void *right)
{
    const struct umt_access *a = left, *b = right;
    if (a->offset_ns != b->offset_ns)
        return a->offset_ns < b->offset_ns ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

/* The slot's next launch may have logged already; its entries lie past `log_head`. */
static void take_accesses(struct umt_ring_reader_slot *slot, const struct umt_launch_end *end,
                          struct umt_counts *counts)
{
    size_t count = 0;
    while (count < slot->log.count && slot->log.items[count].position < end->log_head)
        count++;
    if (!count)
        return;
    counts->accesses = umt_calloc(count, sizeof *counts->accesses);
    counts->access_count = count;
    for (size_t i = 0; i < count; i++) {
        struct umt_log_entry entry = slot->log.items[i].entry;
        uint64_t offset = (entry.when - end->start_ns) & TIME_MASK;
        counts->accesses[i] = (struct umt_access){
            .address = entry.where >> 16,
            .bytes = entry.when >> UMT_LOG_TIME_BITS,
            .offset_ns = offset <= counts->duration_ns ? offset : 0, /* before the first thread */
            .kind = (uint8_t)entry.where};
    }
    qsort(counts->accesses, count, sizeof *counts->accesses, by_time);
    slot->log.count -= count;
    memmove(slot->log.items, slot->log.items + count, slot->log.count * sizeof *slot->log.items);
}

static void merge_page(struct umt_page_use *into, const struct umt_page_use *other)
{
    for (unsigned kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        into->accesses[kind] += other->accesses[kind];
        into->bytes[kind] += other->bytes[kind];
        into->sectors[kind] += other->sectors[kind];
    }
    into->kinds |= other->kinds;
    into->lines += other->lines;
    into->steps += other->steps;
    into->serial_steps = UMT_MAX(into->serial_steps, other->serial_steps);
    into->progress_bins |= other->progress_bins;
}

static int by_page(const void *left, const void *right)
{
    const struct umt_page_use *a = left, *b = right;
    return (a->page > b->page) - (a->page < b->page);
}

static int by_first_page(const void *left, const void *right)
{
    const struct umt_span_run *a = left, *b = right;
    return (a->first_page > b->first_page) - (a->first_page < b->first_page);
}

/* A region has two leaves if a probe claimed a spare while the host was giving it one. */
static void merge_repeated_pages(struct umt_counts *counts)
{
    umt_counts_expand(counts);
    struct umt_page_use *pages = counts->spans;
    qsort(pages, counts->span_count, sizeof *pages, by_page);
    size_t last = 0;
    for (size_t i = 1; i < counts->span_count; i++)
        if (pages[i].page == pages[last].page)
            merge_page(&pages[last], &pages[i]);
        else
            pages[++last] = pages[i];
    counts->span_count = last + 1;
}

static void add_span(struct umt_ring_reader_slot *slot, const struct umt_page_use *use)
{
    const struct umt_page_use *last =
        slot->spans.count ? &slot->spans.items[slot->spans.count - 1] : NULL;
    if (!last || use->page < umt_span_end(last) ||
        use->page / UMT_PIECE_PAGES != last->page / UMT_PIECE_PAGES)
        umt_vec_push(&slot->runs, (struct umt_span_run){use->page, .start = slot->spans.count});
    slot->runs.items[slot->runs.count - 1].count++;
    umt_vec_push(&slot->spans, *use);
}

static void take_spans(struct umt_ring_reader_slot *slot, struct umt_counts *counts)
{
    if (!slot->spans.count)
        return;
    umt_vec_sort(&slot->runs, by_first_page);
    /* Few sizes, so that malloc reuses its memory and the kernel need not clear any. */
    size_t room = (size_t)2 << (63 - __builtin_clzll(slot->spans.count));
    counts->spans = umt_realloc(NULL, room, sizeof *counts->spans);
    bool ascending = true;
    umt_vec_each (run, &slot->runs) {
        struct umt_page_use *next = counts->spans + counts->span_count;
        ascending &= !counts->span_count || umt_span_end(&next[-1]) <= run->first_page;
        memcpy(next, slot->spans.items + run->start, run->count * sizeof *next);
        counts->span_count += run->count;
    }
    if (!ascending)
        merge_repeated_pages(counts);
    slot->spans.count = slot->runs.count = 0;
}

static void acknowledge(struct umt_ring_reader *reader)
{
    __atomic_store_n(&reader->mailbox->taken, reader->taken, __ATOMIC_RELEASE);
}

/* False while some of its log is still on the way. */
static bool finish(struct umt_ring_reader *reader, struct umt_ring_reader_slot *slot,
                   const struct umt_launch_end *end, struct umt_counts *counts)
{
    while (reader->log && reader->log_taken < end->log_head) {
        uint64_t before = reader->log_taken;
        read_log(reader, end->log_head - before, false);
        if (reader->log_taken == before && !end->overflowed)
            return false;
        if (reader->log_taken == before)
            break;
    }
    *counts = (struct umt_counts){.launch_id = end->launch_id,
                                  .duration_ns = end->start_ns ? end->end_ns - end->start_ns : 0,
                                  .overflowed = end->overflowed || slot->log_overflowed,
                                  .mixed = end->rivals || slot->mixed};
    slot->log_overflowed = slot->mixed = false;
    for (uint64_t left = end->rivals; left; left &= left - 1)
        reader->slots[UMT_LOWEST_BIT(left)].mixed = true;
    reader->spares_claimed = end->spares_claimed;
    take_spans(slot, counts);
    take_accesses(slot, end, counts);
    return true;
}

bool umt_ring_reader_poll(struct umt_ring_reader *reader, struct umt_counts *counts)
{
    bool finished = false;
    for (union umt_message_words message; !finished && peek(reader, &message);) {
        struct umt_ring_reader_slot *slot = &reader->slots[message.words[UMT_SEAL] % UMT_SLOTS];
        if (!(message.words[UMT_SEAL] & UMT_SEAL_END))
            add_span(slot, &message.page);
        else if (!(finished = finish(reader, slot, &message.end, counts)))
            break;
        if (++reader->taken % ACKNOWLEDGE_EVERY == 0)
            acknowledge(reader);
    }
    acknowledge(reader);
    /* Reading past launches that have ended would let the GPU run ever further ahead. But a long
     * log takes seconds to sort and to write, and the GPU may not wait through both. */
    if (reader->log && (!finished || counts->access_count >= LOG_PORTION))
        read_log(reader, LOG_PORTION, true);
    return finished;
}

void umt_ring_reader_free(struct umt_ring_reader *reader)
{
    for (unsigned i = 0; i < UMT_SLOTS; i++) {
        umt_vec_free(&reader->slots[i].spans);
        umt_vec_free(&reader->slots[i].runs);
        umt_vec_free(&reader->slots[i].log);
    }
}
