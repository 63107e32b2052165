#include "recording/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "recording/format.h"
#include "recording/spans.h"
#include "support/map.h"

/* The writer runs inside the user's program, so speed counts for more than size. */
#define COMPRESSION_LEVEL 1
#define MOST_PAGES_IDS 16384

struct umt_writer {
    int fd;
    char *path;
    struct umt_error failure; /* empty until something fails */
    ZSTD_CCtx *compressor;
    struct umt_text frame, record, section;
    UMT_VEC(char) compressed;
    uint64_t time_ns;
    struct umt_list_history history;
    struct umt_map list_by_hash, list_by_id; /* to its number in `history` */
};

static bool healthy(const struct umt_writer *writer, struct umt_error *err)
{
    return !writer->failure.message[0] || umt_fail(err, "%s", writer->failure.message);
}

static void fail(struct umt_writer *writer, const char *cause, const char *cure)
{
    if (healthy(writer, NULL))
        umt_error_set(&writer->failure, "cannot write %s: %s; %s", writer->path, cause, cure);
}

static void fail_by_errno(struct umt_writer *writer)
{
    fail(writer, strerror(errno), "make room, or choose another place with -o");
}

static void write_all(struct umt_writer *writer, const char *bytes, size_t count)
{
    while (count && healthy(writer, NULL)) {
        ssize_t written = write(writer->fd, bytes, count);
        if (written >= 0) {
            bytes += written;
            count -= (size_t)written;
        } else if (errno != EINTR) {
            fail_by_errno(writer);
        }
    }
}

struct umt_writer *umt_writer_open(int fd, const char *path, struct umt_error *err)
{
    struct umt_writer *writer = umt_calloc(1, sizeof *writer);
    writer->fd = fd;
    writer->path = umt_strdup(path);
    writer->compressor = ZSTD_createCCtx();
    if (writer->compressor) {
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    } else {
        fail(writer, "out of memory", "free some, and try again");
    }
    char header[UMT_HEADER_BYTES] = UMT_MAGIC;
    header[UMT_MAGIC_BYTES] = UMT_FORMAT;
    write_all(writer, header, sizeof header);
    if (healthy(writer, NULL))
        return writer;
    umt_writer_close(writer, err);
    return NULL;
}

static struct umt_text *emptied(struct umt_text *text)
{
    text->length = 0;
    return text;
}

static bool history_holds(const struct umt_writer *writer, uint64_t number)
{
    struct umt_cursor known = umt_list_history_get(&writer->history, number);
    return !known.broken && (size_t)(known.end - known.at) == writer->section.length &&
           memcmp(known.at, writer->section.chars, writer->section.length) == 0;
}

bool umt_writer_knows_pages(const struct umt_writer *writer, uint64_t pages_id)
{
    return umt_map_find(&writer->list_by_id, pages_id);
}

/* Writes the number of an earlier launch's equal list, or 0 and the list itself. Returns its
 * number in either case. */
static uint64_t put_encoded_pages(struct umt_writer *writer, const struct umt_launch *launch)
{
    struct umt_text *list = emptied(&writer->section);
    umt_put_list(list, UMT_LIST_PAGES, launch->pages, launch->page_count);
    uint64_t hash = umt_hash_bytes(list->chars, list->length);
    const uint64_t *known = umt_map_find(&writer->list_by_hash, hash);
    if (known && history_holds(writer, *known)) {
        umt_put_number(&writer->record, *known);
        return *known;
    }
    uint64_t number = umt_list_history_add(&writer->history, list->chars, list->length);
    if (number == 1) {
        umt_map_free(&writer->list_by_hash);
        umt_map_free(&writer->list_by_id);
    }
    *umt_map_at(&writer->list_by_hash, hash) = number;
    umt_put_number(&writer->record, 0);
    umt_put_section(&writer->record, list);
    return number;
}

/* A launch that repeats costs the same however many pages it has. */
static void put_pages(struct umt_writer *writer, const struct umt_launch *launch)
{
    const uint64_t *known = umt_map_find(&writer->list_by_id, launch->pages_id);
    if (known) {
        umt_put_number(&writer->record, *known);
        return;
    }
    uint64_t number = put_encoded_pages(writer, launch);
    if (writer->list_by_id.count == MOST_PAGES_IDS)
        umt_map_free(&writer->list_by_id);
    if (launch->pages_id)
        *umt_map_at(&writer->list_by_id, launch->pages_id) = number;
}

static void put_list(struct umt_writer *writer, enum umt_list_type type, const void *items,
                     size_t count)
{
    umt_put_list(emptied(&writer->section), type, items, count);
    umt_put_section(&writer->record, &writer->section);
}

/* Exact only where it might pass the limit, so that a repeat needs no look at its spans. */
static uint64_t page_bound(const struct umt_launch *launch)
{
    uint64_t most = (uint64_t)launch->page_count * (UINT8_MAX + 1);
    return most <= UMT_LIST_MAX_ITEMS ? most
                                      : umt_spans_page_count(launch->pages, launch->page_count);
}

static size_t longest_list(const struct umt_event *event)
{
    if (event->type == UMT_EVENT_LAUNCH)
        return UMT_MAX(page_bound(&event->launch), event->launch.pointed_count);
    return event->type == UMT_EVENT_ACCESSES ? event->accesses.count : 0;
}

static void encode_record(struct umt_writer *writer, const struct umt_event *event)
{
    struct umt_text *record = emptied(&writer->record);
    if (event->type == UMT_EVENT_LAUNCH) {
        put_pages(writer, &event->launch);
        put_list(writer, UMT_LIST_POINTED, event->launch.pointed, event->launch.pointed_count);
    } else if (event->type == UMT_EVENT_ACCESSES) {
        put_list(writer, UMT_LIST_ACCESSES, event->accesses.items, event->accesses.count);
    }
    umt_put_fields(record, event);
}

bool umt_writer_add(struct umt_writer *writer, const struct umt_event *event, struct umt_error *err)
{
    if (!healthy(writer, err))
        return false;
    encode_record(writer, event);
    if (longest_list(event) > UMT_LIST_MAX_ITEMS ||
        writer->record.length > UMT_FRAME_MAX_BYTES - 2 * UMT_FRAME_TARGET_BYTES) {
        umt_writer_flush(writer, NULL);
        fail(writer, "one launch touches more than a recording can hold", "use a smaller input");
        return healthy(writer, err);
    }
    umt_put_number(&writer->frame, event->type);
    umt_put_difference(&writer->frame, event->time_ns - writer->time_ns);
    umt_put_section(&writer->frame, &writer->record);
    writer->time_ns = event->time_ns;
    /* Even the shortest remains of a run then say what it was. */
    bool urgent = event->type == UMT_EVENT_RUN || event->type == UMT_EVENT_MANAGED_REFUSAL;
    return (writer->frame.length < UMT_FRAME_TARGET_BYTES && !urgent) ||
           umt_writer_flush(writer, err);
}

bool umt_writer_flush(struct umt_writer *writer, struct umt_error *err)
{
    if (!writer->frame.length || !healthy(writer, NULL))
        return healthy(writer, err);
    umt_vec_reserve(&writer->compressed, ZSTD_compressBound(writer->frame.length));
    size_t length =
        ZSTD_compress2(writer->compressor, writer->compressed.items, writer->compressed.capacity,
                       writer->frame.chars, writer->frame.length);
    if (ZSTD_isError(length))
        fail(writer, ZSTD_getErrorName(length), "free some memory, and try again");
    else
        write_all(writer, writer->compressed.items, length);
    emptied(&writer->frame);
    return healthy(writer, err);
}

bool umt_writer_close(struct umt_writer *writer, struct umt_error *err)
{
    if (!writer)
        return true;
    umt_writer_flush(writer, NULL);
    if (close(writer->fd) != 0)
        fail_by_errno(writer);
    bool written = healthy(writer, err);
    ZSTD_freeCCtx(writer->compressor);
    umt_text_free(&writer->frame);
    umt_text_free(&writer->record);
    umt_text_free(&writer->section);
    umt_vec_free(&writer->compressed);
    umt_list_history_free(&writer->history);
    umt_map_free(&writer->list_by_hash);
    umt_map_free(&writer->list_by_id);
    free(writer->path);
    free(writer);
    return written;
}
