#include "recording/reader.h"

#include <errno.h>
#include <stdio.h>
#include <zstd.h>

#include "recording/format.h"
#include "recording/spans.h"

/* The bit of a zstd frame's fifth byte that promises a checksum. */
#define ZSTD_DESCRIPTOR_CHECKSUM 0x04

/* A list that is named again is kept decoded, up to this many bytes of them. */
#define MOST_KEPT_BYTES (64 * UMT_MIB)

struct umt_reader {
    FILE *stream;
    ZSTD_DCtx *decompressor;
    char chunk[64 * UMT_KIB];
    ZSTD_inBuffer input; /* over `chunk` */
    UMT_VEC(char) frame;
    struct umt_cursor records; /* over `frame` */

    uint64_t time_ns;
    struct umt_list_history history;
    struct umt_list pages, pointed, accesses;
    uint64_t pages_number;         /* in `history`, of what `pages` holds */
    UMT_VEC(struct umt_list) kept; /* by that number, from 1; without `items` if it is not kept */
    uint64_t kept_bytes, lists_before_history;

    uint64_t objects, allocs, kernels; /* how many are defined so far */
    bool skips_pages, launched, ended, finished;
    const char *damage;
};

static bool read_header(struct umt_reader *reader, const char *path, struct umt_error *err)
{
    unsigned char header[UMT_HEADER_BYTES];
    size_t got = fread(header, 1, sizeof header, reader->stream);
    if (ferror(reader->stream))
        return umt_fail(err, "cannot read %s: %s; check the path", path, strerror(errno));
    if (memcmp(header, UMT_MAGIC, UMT_MIN(got, UMT_MAGIC_BYTES)) != 0)
        return umt_fail(err,
                        "%s is not a umtune recording; make one with `umtune record`, or from an "
                        "access log with `umtune import`",
                        path);
    if (got < sizeof header)
        return umt_fail(err, "%s is %s; record the program again", path,
                        got ? "cut short within its header" : "empty");
    unsigned format = header[UMT_MAGIC_BYTES] | header[UMT_MAGIC_BYTES + 1] << 8;
    if (!format || format > UMT_FORMAT)
        return umt_fail(err,
                        "%s is in format %u, but this umtune reads up to %u; upgrade umtune, or "
                        "record the program again with this version",
                        path, format, UMT_FORMAT);
    return true;
}

struct umt_reader *umt_reader_open(const char *path, struct umt_error *err)
{
    struct umt_reader *reader = umt_calloc(1, sizeof *reader);
    reader->input.src = reader->chunk;
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->decompressor || !(reader->stream = fopen(path, "rbe")))
        umt_error_set(err, "cannot read %s: %s; check the path, or make it with `umtune record`",
                      path, strerror(errno));
    else if (read_header(reader, path, err))
        return reader;
    umt_reader_close(reader);
    return NULL;
}

static bool stop(struct umt_reader *reader, const char *damage)
{
    reader->finished = true;
    reader->damage = damage;
    return false;
}

/* Returns how many bytes wait in `input`: at least `wanted`, unless the file ends first. */
static size_t fill_input(struct umt_reader *reader, size_t wanted)
{
    size_t left = reader->input.size - reader->input.pos;
    if (left >= wanted)
        return left;
    memmove(reader->chunk, reader->chunk + reader->input.pos, left);
    reader->input.pos = 0;
    return reader->input.size =
               left + fread(reader->chunk + left, 1, sizeof reader->chunk - left, reader->stream);
}

static const char cut_short[] = "the file is cut short";
static const char corrupt[] = "the file is damaged";

/* No record is handed out before its whole frame has passed the checksum. The buffer grows with
 * what really comes out, whatever size the frame claims. */
static bool decompress_frame(struct umt_reader *reader)
{
    ZSTD_outBuffer output = {0};
    for (size_t awaited = 1; awaited;) {
        umt_vec_reserve(&reader->frame, output.pos + UMT_FRAME_TARGET_BYTES);
        output.dst = reader->frame.items;
        output.size = reader->frame.capacity;
        if (!fill_input(reader, 1))
            return stop(reader, cut_short);
        awaited = ZSTD_decompressStream(reader->decompressor, &output, &reader->input);
        if (ZSTD_isError(awaited) || output.pos > UMT_FRAME_MAX_BYTES)
            return stop(reader, corrupt);
    }
    reader->records = (struct umt_cursor){reader->frame.items, reader->frame.items + output.pos, 0};
    return true;
}

static bool read_frame(struct umt_reader *reader)
{
    size_t waiting = fill_input(reader, 5);
    if (!waiting)
        return stop(reader, reader->ended ? NULL
                                          : "it stops before the program's end, as after a crash, "
                                            "a kill or a full disk");
    if (waiting < 5)
        return stop(reader, cut_short);
    if (!(reader->chunk[reader->input.pos + 4] & ZSTD_DESCRIPTOR_CHECKSUM))
        return stop(reader, corrupt);
    return decompress_frame(reader);
}

static bool range_valid(uint64_t address, uint64_t bytes)
{
    return address <= UMT_ADDRESS_LIMIT && bytes <= UMT_ADDRESS_LIMIT - address;
}

/* False if they are out of order, or too many. */
static bool expand_spans(struct umt_list *list)
{
    const struct umt_page_use *spans = list->items;
    const uint64_t page_limit = UMT_ADDRESS_LIMIT >> UMT_PAGE_SHIFT;
    uint64_t pages = 0, end = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (spans[i].page < end || spans[i].page > page_limit - umt_span_pages(&spans[i]))
            return false;
        end = umt_span_end(&spans[i]);
        pages += umt_span_pages(&spans[i]);
    }
    if (pages > UMT_LIST_MAX_ITEMS)
        return false;
    list->items = umt_vec_grown(list->items, &list->capacity, pages, sizeof *spans);
    umt_spans_expand(list->items, list->count);
    list->count = pages;
    return true;
}

static void drop_kept(struct umt_reader *reader)
{
    umt_vec_each (list, &reader->kept)
        free(list->items);
    reader->lists_before_history += reader->kept.count;
    reader->kept.count = reader->kept_bytes = reader->pages_number = 0;
}

/* Returns its number in the history, or 0 if it is broken. */
static uint64_t take_new_list(struct umt_reader *reader, struct umt_cursor *record)
{
    struct umt_cursor list = umt_take_section(record);
    if (list.broken)
        return 0;
    uint64_t number = umt_list_history_add(&reader->history, list.at, (size_t)(list.end - list.at));
    if (number == 1)
        drop_kept(reader);
    umt_vec_push(&reader->kept, (struct umt_list){0});
    return number;
}

/* NULL if it is broken. */
static const struct umt_list *decode_pages(struct umt_reader *reader, uint64_t number,
                                           bool is_repeat)
{
    struct umt_list *kept = &reader->kept.items[number - 1], *pages = &reader->pages;
    if (kept->items)
        return kept;
    if (number != reader->pages_number) {
        struct umt_cursor list = umt_list_history_get(&reader->history, number);
        umt_take_list(&list, UMT_LIST_PAGES, pages);
        if (list.broken || !expand_spans(pages))
            return NULL;
        reader->pages_number = number;
    }
    size_t bytes = pages->count * sizeof(struct umt_page_use);
    if (is_repeat && bytes && reader->kept_bytes + bytes <= MOST_KEPT_BYTES) {
        *kept = (struct umt_list){memcpy(umt_realloc(NULL, bytes, 1), pages->items, bytes),
                                  pages->count, pages->count};
        reader->kept_bytes += bytes;
    }
    return pages;
}

static bool take_pages(struct umt_reader *reader, struct umt_cursor *record,
                       struct umt_launch *launch)
{
    const uint64_t named = umt_take_number(record);
    const uint64_t number = named ? named : take_new_list(reader, record);
    if (!number || number > reader->kept.count)
        return false;
    if (reader->skips_pages)
        return true;
    const struct umt_list *pages = decode_pages(reader, number, named);
    if (pages)
        *launch = (struct umt_launch){.pages = pages->items,
                                      .page_count = pages->count,
                                      .pages_id = named ? reader->lists_before_history + named : 0};
    return pages;
}

static bool take_list(struct umt_cursor *record, enum umt_list_type type, struct umt_list *list)
{
    struct umt_cursor section = umt_take_section(record);
    umt_take_list(&section, type, list);
    return !section.broken;
}

static bool decode(struct umt_reader *reader, struct umt_cursor *record, struct umt_event *event)
{
    if (event->type == UMT_EVENT_LAUNCH) {
        event->launch = (struct umt_launch){0};
        if (!take_pages(reader, record, &event->launch) ||
            !take_list(record, UMT_LIST_POINTED, &reader->pointed))
            return false;
        event->launch.pointed = reader->pointed.items;
        event->launch.pointed_count = reader->pointed.count;
    } else if (event->type == UMT_EVENT_ACCESSES) {
        if (!take_list(record, UMT_LIST_ACCESSES, &reader->accesses))
            return false;
        event->accesses = (struct umt_accesses){reader->accesses.items, reader->accesses.count};
    }
    umt_take_fields(record, event);
    return !record->broken;
}

static bool launch_valid(const struct umt_reader *reader, const struct umt_launch *launch)
{
    for (size_t i = 0; i < launch->pointed_count; i++)
        if (launch->pointed[i].alloc >= reader->allocs)
            return false;
    return launch->kernel < reader->kernels;
}

static bool accesses_valid(const struct umt_accesses *accesses)
{
    for (size_t i = 0; i < accesses->count; i++) {
        const struct umt_access *access = &accesses->items[i];
        if (access->kind >= UMT_ACCESS_KINDS || !range_valid(access->address, access->bytes))
            return false;
    }
    return true;
}

static bool alloc_valid(const struct umt_reader *reader, const struct umt_alloc *alloc)
{
    return alloc->object < reader->objects && alloc->kind <= UMT_MEMORY_PART &&
           alloc->device >= UMT_CPU && range_valid(alloc->address, alloc->bytes);
}

/* Checks the event against what came before it, and notes what it defines. */
static bool admit(struct umt_reader *reader, const struct umt_event *event)
{
    switch (event->type) {
    case UMT_EVENT_RUN:
        return event->run.probes <= UMT_PROBES_EXACT;
    case UMT_EVENT_OBJECT:
        return event->object.id == reader->objects++;
    case UMT_EVENT_ALLOC:
        return event->alloc.id == reader->allocs++ && alloc_valid(reader, &event->alloc);
    case UMT_EVENT_FREE:
    case UMT_EVENT_EXPORT:
        return event->ref.id < reader->allocs;
    case UMT_EVENT_KERNEL:
        return event->kernel.id == reader->kernels++;
    case UMT_EVENT_LAUNCH:
        reader->launched = true;
        return launch_valid(reader, &event->launch);
    case UMT_EVENT_ACCESSES:
        return reader->launched && accesses_valid(&event->accesses);
    case UMT_EVENT_COPY:
        return range_valid(event->copy.source, event->copy.bytes) &&
               range_valid(event->copy.destination, event->copy.bytes);
    case UMT_EVENT_CPU_TOUCH:
        return event->cpu_touch.kind < UMT_ACCESS_KINDS &&
               range_valid(event->cpu_touch.address, event->cpu_touch.bytes);
    case UMT_EVENT_LINE_USE:
        return event->line_use.alloc < reader->allocs;
    case UMT_EVENT_END:
        reader->ended = true;
        return true;
    default:
        return true;
    }
}

/* Hints and paging records hold what the program or CUPTI said, right or wrong, and their kinds
 * grow with CUDA. One that makes no sense is no reason to lose the rest of the file. */
static bool makes_sense(const struct umt_event *event)
{
    if (event->type == UMT_EVENT_HINT)
        return event->hint.kind <= UMT_HINT_DISCARD &&
               range_valid(event->hint.address, event->hint.bytes);
    if (event->type == UMT_EVENT_PAGING)
        return event->paging.kind >= UMT_PAGING_TO_DEVICE &&
               event->paging.kind <= UMT_PAGING_BETWEEN_DEVICES;
    return true;
}

void umt_reader_skip_pages(struct umt_reader *reader)
{
    reader->skips_pages = true;
}

bool umt_reader_next(struct umt_reader *reader, struct umt_event *event)
{
    while (!reader->finished) {
        if (reader->records.at == reader->records.end) {
            read_frame(reader);
            continue;
        }
        uint64_t type = umt_take_number(&reader->records);
        reader->time_ns += umt_take_difference(&reader->records);
        struct umt_cursor record = umt_take_section(&reader->records);
        if (record.broken)
            return stop(reader, corrupt);
        if (!umt_event_type_known(type))
            continue;
        *event = (struct umt_event){.type = type, .time_ns = reader->time_ns};
        if (!decode(reader, &record, event) || !admit(reader, event))
            return stop(reader, "it holds an event that contradicts those before it");
        if (makes_sense(event))
            return true;
    }
    return false;
}

const char *umt_reader_damage(const struct umt_reader *reader)
{
    return reader->damage;
}

void umt_reader_close(struct umt_reader *reader)
{
    if (!reader)
        return;
    if (reader->stream)
        fclose(reader->stream);
    ZSTD_freeDCtx(reader->decompressor);
    umt_vec_free(&reader->frame);
    umt_list_history_free(&reader->history);
    drop_kept(reader);
    umt_vec_free(&reader->kept);
    free(reader->pages.items);
    free(reader->pointed.items);
    free(reader->accesses.items);
    free(reader);
}
