#include "recording/format.h"

#define HISTORY_MAX_BYTES (32 * UMT_MIB)
#define HISTORY_MAX_LISTS 65536
#define NUMBER_MAX_BYTES 10
#define ROWS_AT_A_TIME 256

enum field_type { FIELD_END, FIELD_U8, FIELD_U32, FIELD_I32, FIELD_U64, FIELD_BOOL, FIELD_STRING };

struct field {
    enum field_type type;
    size_t offset;
};

/* clang-format off */
#define FIELD(owner, member)                                                                     \
    {_Generic(((owner *)0)->member, uint8_t: FIELD_U8, uint32_t: FIELD_U32, int32_t: FIELD_I32,  \
              uint64_t: FIELD_U64, bool: FIELD_BOOL, const char *: FIELD_STRING),                \
     offsetof(owner, member)}
#define FIELDS(...) (const struct field[]){__VA_ARGS__, {FIELD_END, 0}}
#define E(member) FIELD(struct umt_event, member)
#define P(member) FIELD(struct umt_page_use, member)
#define A(member) FIELD(struct umt_access, member)

/* The stored order. A new field goes at the end of its row, and must mean "unknown" when zero. */
static const struct field *const event_fields[] = {
    [UMT_EVENT_RUN] = FIELDS(
        E(run.command), E(run.backend), E(run.budget_bytes), E(run.probes), E(run.sample_rate),
        E(run.faults), E(run.locked), E(run.dry_run), E(run.process), E(run.rank), E(run.gpu),
        E(run.gpu_bytes), E(run.gpu_count), E(run.compute_capability), E(run.driver_release),
        E(run.pcie_generation), E(run.pcie_lanes), E(run.coherent_link), E(run.ranks_per_gpu), E(run.wrappers),
        E(run.profiler)),
    [UMT_EVENT_OBJECT] = FIELDS(
        E(object.id), E(object.name), E(object.group), E(object.site), E(object.stack)),
    [UMT_EVENT_ALLOC] = FIELDS(
        E(alloc.id), E(alloc.object), E(alloc.kind), E(alloc.device), E(alloc.address),
        E(alloc.bytes), E(alloc.host_bytes)),
    [UMT_EVENT_FREE] = FIELDS(E(ref.id)),
    [UMT_EVENT_EXPORT] = FIELDS(E(ref.id)),
    [UMT_EVENT_KERNEL] = FIELDS(E(kernel.id), E(kernel.name), E(kernel.untraced)),
    [UMT_EVENT_LAUNCH] = FIELDS(
        E(launch.kernel), E(launch.stream), E(launch.flags), E(launch.device),
        E(launch.grid[0]), E(launch.grid[1]), E(launch.grid[2]),
        E(launch.block[0]), E(launch.block[1]), E(launch.block[2]), E(launch.duration_ns),
        E(launch.start_ns), E(launch.shared_bytes)),
    [UMT_EVENT_ACCESSES] = FIELDS({FIELD_END, 0}),
    [UMT_EVENT_COPY] = FIELDS(
        E(copy.source), E(copy.destination), E(copy.bytes), E(copy.stream), E(copy.duration_ns),
        E(copy.start_ns)),
    [UMT_EVENT_CPU_TOUCH] = FIELDS(E(cpu_touch.address), E(cpu_touch.bytes), E(cpu_touch.kind)),
    [UMT_EVENT_HINT] = FIELDS(E(hint.kind), E(hint.address), E(hint.bytes), E(hint.location)),
    [UMT_EVENT_PAGING] = FIELDS(
        E(paging.kind), E(paging.address), E(paging.value), E(paging.start_ns), E(paging.end_ns),
        E(paging.flags), E(paging.source), E(paging.destination)),
    [UMT_EVENT_KERNEL_SPAN] = FIELDS(
        E(kernel_span.name), E(kernel_span.start_ns), E(kernel_span.end_ns)),
    [UMT_EVENT_DROPPED] = FIELDS(E(dropped.records)),
    [UMT_EVENT_PHASE_BEGIN] = FIELDS(E(message.text)),
    [UMT_EVENT_PHASE_END] = FIELDS(E(message.text)),
    [UMT_EVENT_NOTE] = FIELDS(E(message.text)),
    [UMT_EVENT_LINE_USE] = FIELDS(
        E(line_use.alloc), E(line_use.file), E(line_use.line), E(line_use.accesses)),
    [UMT_EVENT_END] = FIELDS(
        E(end.device_peak_bytes), E(end.host_peak_bytes), E(end.ballast_bytes),
        E(end.tracker_bytes), E(end.stopped), E(end.h2d_bytes), E(end.d2h_bytes), E(end.held_ns)),
    [UMT_EVENT_MANAGED_REFUSAL] = FIELDS(E(message.text)),
};

static const struct list_layout {
    size_t item_bytes;
    const struct field *columns;
} list_layouts[] = {
    [UMT_LIST_PAGES] = {sizeof(struct umt_page_use), FIELDS(
        P(page), P(kinds), P(accesses[0]), P(accesses[1]), P(accesses[2]),
        P(bytes[0]), P(bytes[1]), P(bytes[2]), P(sectors[0]), P(sectors[1]), P(sectors[2]),
        P(lines), P(steps), P(serial_steps), P(progress_bins), P(more_pages))},
    [UMT_LIST_POINTED] = {sizeof(struct umt_pointer), FIELDS(
        FIELD(struct umt_pointer, alloc), FIELD(struct umt_pointer, offset))},
    [UMT_LIST_ACCESSES] = {sizeof(struct umt_access), FIELDS(
        A(address), A(bytes), A(offset_ns), A(kind))},
};
/* clang-format on */

static size_t encode_number(char *to, uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        to[length++] = (char)(value | 0x80);
    to[length++] = (char)value;
    return length;
}

void umt_put_number(struct umt_text *out, uint64_t value)
{
    out->chars = umt_vec_grown(out->chars, &out->capacity, out->length + NUMBER_MAX_BYTES, 1);
    out->length += encode_number(out->chars + out->length, value);
}

uint64_t umt_take_number(struct umt_cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *in = (struct umt_cursor){.broken = true};
    return 0;
}

static uint64_t folded(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

void umt_put_difference(struct umt_text *out, uint64_t difference)
{
    umt_put_number(out, folded(difference));
}

uint64_t umt_take_difference(struct umt_cursor *in)
{
    bool is_short = in->at < in->end && (unsigned char)*in->at < 0x80; /* as most are */
    uint64_t number = is_short ? (unsigned char)*in->at++ : umt_take_number(in);
    return number >> 1 ^ -(number & 1);
}

void umt_put_section(struct umt_text *out, const struct umt_text *section)
{
    umt_put_number(out, section->length);
    umt_text_append(out, section->chars, section->length);
}

struct umt_cursor umt_take_section(struct umt_cursor *in)
{
    uint64_t length = umt_take_number(in);
    if (in->broken || length > (uint64_t)(in->end - in->at))
        return *in = (struct umt_cursor){.broken = true};
    in->at += length;
    return (struct umt_cursor){.at = in->at - length, .end = in->at};
}

static uint64_t load(const struct field *field, const void *owner)
{
    const void *at = (const char *)owner + field->offset;
    switch (field->type) {
    case FIELD_U64:
        return *(const uint64_t *)at;
    case FIELD_U32:
        return *(const uint32_t *)at;
    case FIELD_I32:
        return (uint64_t)(int64_t) * (const int32_t *)at;
    default:
        return *(const uint8_t *)at;
    }
}

static void store(const struct field *field, void *owner, uint64_t value)
{
    void *at = (char *)owner + field->offset;
    if (field->type == FIELD_U64)
        *(uint64_t *)at = value;
    else if (field->type == FIELD_BOOL)
        *(bool *)at = value != 0;
    else if (field->type == FIELD_U8)
        *(uint8_t *)at = (uint8_t)value;
    else
        *(uint32_t *)at = (uint32_t)value;
}

static void put_string(struct umt_text *out, const char *text)
{
    if (text)
        umt_text_append(out, text, strnlen(text, UMT_STRING_MAX_BYTES));
    umt_text_append(out, "", 1);
}

static const char *take_string(struct umt_cursor *in)
{
    if (in->at == in->end)
        return "";
    const char *text = in->at;
    const char *nul = memchr(text, 0, UMT_MIN((size_t)(in->end - text), UMT_STRING_MAX_BYTES + 1));
    if (!nul) {
        *in = (struct umt_cursor){.broken = true};
        return "";
    }
    in->at = nul + 1;
    return text;
}

bool umt_event_type_known(uint64_t type)
{
    return type < UMT_COUNT(event_fields) && event_fields[type];
}

void umt_put_fields(struct umt_text *out, const struct umt_event *event)
{
    for (const struct field *field = event_fields[event->type]; field->type; field++) {
        if (field->type == FIELD_STRING)
            put_string(out, *(const char *const *)((const char *)event + field->offset));
        else if (field->type == FIELD_I32)
            umt_put_difference(out, load(field, event));
        else
            umt_put_number(out, load(field, event));
    }
}

void umt_take_fields(struct umt_cursor *in, struct umt_event *event)
{
    for (const struct field *field = event_fields[event->type]; field->type; field++) {
        if (field->type == FIELD_STRING)
            *(const char **)((char *)event + field->offset) = take_string(in);
        else if (in->at == in->end)
            store(field, event, 0);
        else if (field->type == FIELD_I32)
            store(field, event, umt_take_difference(in));
        else
            store(field, event, umt_take_number(in));
    }
}

/* Each value against the one above it: neighbours are mostly alike. */
static void put_column(struct umt_text *out, struct field column, const char *item,
                       size_t item_bytes, size_t count)
{
    out->chars =
        umt_vec_grown(out->chars, &out->capacity, out->length + count * NUMBER_MAX_BYTES, 1);
    char *next = out->chars + out->length;
    for (uint64_t above = 0; count--; item += item_bytes) {
        uint64_t value = load(&column, item);
        next += encode_number(next, folded(value - above));
        above = value;
    }
    out->length = (size_t)(next - out->chars);
}

void umt_put_list(struct umt_text *out, enum umt_list_type type, const void *items, size_t count)
{
    const struct list_layout *layout = &list_layouts[type];
    umt_put_number(out, count);
    for (const struct field *column = layout->columns; count && column->type; column++)
        put_column(out, *column, items, layout->item_bytes, count);
}

struct column_reader {
    struct field field;
    struct umt_cursor rest; /* empty from the start if the column is missing */
    uint64_t value;
};

/* The next `count` numbers, still encoded. */
static struct umt_cursor take_column(struct umt_cursor *in, size_t count)
{
    const char *start = in->at, *at = start;
    for (; count && at != in->end; at++)
        count -= (unsigned char)*at < 0x80;
    in->at = at;
    in->broken |= count && at != start;
    return (struct umt_cursor){.at = start, .end = at};
}

static void take_rows(struct column_reader *column, char *items, size_t item_bytes, size_t count)
{
    struct column_reader own = *column; /* a copy, which no store can alias */
    for (size_t i = 0; i < count; i++) {
        own.value += own.rest.at != own.rest.end ? umt_take_difference(&own.rest) : 0;
        store(&own.field, items + i * item_bytes, own.value);
    }
    *column = own;
}

/* A long list does not fit the CPU's cache, so all columns are read side by side. */
void umt_take_list(struct umt_cursor *in, enum umt_list_type type, struct umt_list *list)
{
    const struct list_layout *layout = &list_layouts[type];
    uint64_t count = umt_take_number(in);
    list->count = 0;
    if (count > UMT_LIST_MAX_ITEMS || count > (uint64_t)(in->end - in->at)) {
        *in = (struct umt_cursor){.broken = true};
        return;
    }
    list->items = umt_vec_grown(list->items, &list->capacity, count, layout->item_bytes);
    list->count = count;
    struct column_reader columns[sizeof(struct umt_page_use) / sizeof(uint32_t)], *end = columns;
    for (const struct field *field = layout->columns; count && field->type; field++)
        *end++ = (struct column_reader){*field, take_column(in, count), 0};
    for (size_t row = 0; row < count; row += ROWS_AT_A_TIME)
        for (struct column_reader *column = columns; column < end; column++)
            take_rows(column, (char *)list->items + row * layout->item_bytes, layout->item_bytes,
                      UMT_MIN(count - row, ROWS_AT_A_TIME));
    for (const struct column_reader *column = columns; column < end; column++)
        in->broken |= column->rest.broken;
}

uint64_t umt_list_history_add(struct umt_list_history *history, const char *list, size_t length)
{
    if (history->ends.count == HISTORY_MAX_LISTS ||
        history->bytes.length + length > HISTORY_MAX_BYTES)
        history->ends.count = history->bytes.length = 0;
    umt_text_append(&history->bytes, list, length);
    umt_vec_push(&history->ends, history->bytes.length);
    return history->ends.count;
}

struct umt_cursor umt_list_history_get(const struct umt_list_history *history, uint64_t number)
{
    if (number == 0 || number > history->ends.count)
        return (struct umt_cursor){.broken = true};
    const size_t *end = &history->ends.items[number - 1];
    return (struct umt_cursor){.at = history->bytes.chars + (number > 1 ? end[-1] : 0),
                               .end = history->bytes.chars + *end};
}

void umt_list_history_free(struct umt_list_history *history)
{
    umt_text_free(&history->bytes);
    umt_vec_free(&history->ends);
}
