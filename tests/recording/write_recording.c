/* Writes the recording that script.py describes on standard input to standard output.
 *
 * A line is an event's type, its time and its fields in stored order, parted by tabs. A string
 * begins with a quote. Lines of type `page`, `pointed` or `access` fill the next event's lists. */
#include <stdio.h>
#include <unistd.h>

#include "recording/format.h"
#include "recording/writer.h"

static UMT_VEC(struct umt_page_use) pages;
static UMT_VEC(struct umt_pointer) pointed;
static UMT_VEC(struct umt_access) accesses;

static uint64_t take(char **line)
{
    const char *word = strsep(line, "\t");
    return word ? strtoull(word, NULL, 10) : 0;
}

static void take_page(char *line)
{
    struct umt_page_use use = {.page = take(&line)};
    use.progress_bins = take(&line);
    for (int kind = 0; kind < UMT_ACCESS_KINDS; kind++) {
        use.accesses[kind] = take(&line);
        use.bytes[kind] = 4 * use.accesses[kind];
        use.sectors[kind] = umt_ceil_div(use.bytes[kind], 32);
        use.steps = use.lines += umt_ceil_div(use.bytes[kind], 128);
        use.kinds |= (use.accesses[kind] > 0) << kind;
    }
    /* A further field makes each read a lone one of so many bytes. */
    uint64_t width = take(&line);
    if (width) {
        use.bytes[UMT_READ] = width * use.accesses[UMT_READ];
        use.steps = use.lines = use.sectors[UMT_READ] = use.accesses[UMT_READ];
    }
    use.serial_steps = take(&line);
    use.more_pages = take(&line);
    /* And this one scatters the atomics over so many sectors, each in a line of its own. */
    uint64_t scattered = take(&line);
    if (scattered)
        use.lines = use.sectors[UMT_ATOMIC] = scattered;
    umt_vec_push(&pages, use);
}

static void take_pointer(char *line)
{
    struct umt_pointer pointer = {.alloc = take(&line)};
    pointer.offset = take(&line);
    umt_vec_push(&pointed, pointer);
}

static void take_access(char *line)
{
    struct umt_access access = {.address = take(&line)};
    access.bytes = take(&line);
    access.offset_ns = take(&line);
    access.kind = take(&line);
    umt_vec_push(&accesses, access);
}

static bool write_event(struct umt_writer *writer, enum umt_event_type type, char *line)
{
    struct umt_event event = {.type = type, .time_ns = take(&line)};
    struct umt_text fields = {0};
    for (const char *word; (word = strsep(&line, "\t"));) {
        if (*word == '"')
            umt_text_append(&fields, word + 1, strlen(word));
        else
            umt_put_number(&fields, strtoull(word, NULL, 10));
    }
    umt_text_append(&fields, "", 0);
    umt_take_fields(&(struct umt_cursor){fields.chars, fields.chars + fields.length, 0}, &event);
    if (type == UMT_EVENT_LAUNCH) {
        event.launch.pages = pages.items;
        event.launch.page_count = pages.count;
        event.launch.pointed = pointed.items;
        event.launch.pointed_count = pointed.count;
    } else if (type == UMT_EVENT_ACCESSES) {
        event.accesses = (struct umt_accesses){accesses.items, accesses.count};
    }
    bool written = umt_writer_add(writer, &event, NULL);
    pages.count = pointed.count = accesses.count = 0;
    umt_text_free(&fields);
    return written;
}

int main(void)
{
    struct umt_writer *writer = umt_writer_open(STDOUT_FILENO, "standard output", NULL);
    char *buffer = NULL;
    bool ok = writer;
    for (size_t capacity = 0; ok && getline(&buffer, &capacity, stdin) > 0;) {
        char *line = buffer;
        line[strcspn(line, "\n")] = '\0';
        const char *type = strsep(&line, "\t");
        if (!strcmp(type, "page"))
            take_page(line);
        else if (!strcmp(type, "pointed"))
            take_pointer(line);
        else if (!strcmp(type, "access"))
            take_access(line);
        else
            ok = write_event(writer, strtoul(type, NULL, 10), line);
    }
    free(buffer);
    return !(umt_writer_close(writer, NULL) && ok);
}
