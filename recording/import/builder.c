#include "recording/import/builder.h"

#include <inttypes.h>

#include "recording/format.h"
#include "support/map.h"
#include "support/progress.h"
#include "support/size.h"

#define FIRST_ADDRESS (UINT64_C(1) << 40)
#define ALLOC_MAX_BYTES (UINT64_C(1) << 46)
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define LAUNCH_MAX_BYTES (64 * UMT_MIB)
#else
#define LAUNCH_MAX_BYTES (512 * UMT_GIB)
#endif
/* A launch with more rows is stored in parts, which bounds the memory that it takes. */
#define LAUNCH_MAX_ROWS (1 << 23)
#define EVENT_MAX_ROWS 8192
#define ROW_MAX_COUNT (UINT64_C(1) << 40)

#define WORD_BYTES 4
#define SECTOR_BYTES 32
#define LINE_BYTES 128
#define MOMENTS 32

/* An object's allocation. It has one at a time. */
struct holding {
    uint64_t id, address, bytes;
    bool live;
};

struct umt_builder {
    struct umt_writer *writer;
    const struct umt_table *log;
    struct umt_error *err;
    struct umt_progress bar;
    uint64_t rows_taken;
    bool write_failed;
    struct umt_names objects, kernels;
    UMT_VEC(struct holding) holdings; /* by object */
    uint64_t allocs, next_address;

    struct umt_launch launch;
    bool launched, launch_unwritten;
    UMT_VEC(struct umt_access) rows;
    UMT_VEC(uint64_t) counts; /* of each row */
    UMT_VEC(struct umt_page_use) pages;
    struct umt_map page_places; /* to its index in `pages`, plus 1 */
};

static bool emit(struct umt_builder *builder, struct umt_event event)
{
    builder->write_failed = !umt_writer_add(builder->writer, &event, builder->err);
    return !builder->write_failed;
}

static uint64_t units_spanned(uint64_t begin, uint64_t end, uint64_t unit)
{
    return umt_ceil_div(end, unit) - begin / unit;
}

/* The 32nds of a launch of `total` bytes in which those from `begin` to `end` are touched. */
static uint32_t moments_of(double begin, double end, double total)
{
    unsigned first = UMT_MIN((unsigned)(begin / total * MOMENTS), MOMENTS - 1);
    unsigned last = UMT_MIN((unsigned)((end - 1) / total * MOMENTS), MOMENTS - 1);
    return (UINT32_MAX << first) & (UINT32_MAX >> (MOMENTS - 1 - last));
}

static struct umt_page_use *page_at(struct umt_builder *builder, uint64_t page)
{
    uint64_t *place = umt_map_at(&builder->page_places, page);
    if (!*place) {
        umt_vec_push(&builder->pages, (struct umt_page_use){.page = page});
        *place = builder->pages.count;
    }
    return &builder->pages.items[*place - 1];
}

static bool fail_too_wide(struct umt_error *err)
{
    return umt_fail(err, "one launch touches over the limit of %s; split it into several",
                    umt_size_label(LAUNCH_MAX_BYTES).text);
}

/* `done` bytes of the launch's `total` came before the row. */
static void count_row(struct umt_builder *builder, const struct umt_access *row, double done,
                      double total)
{
    uint64_t count = builder->counts.items[row - builder->rows.items];
    uint64_t row_end = row->address + row->bytes;
    for (uint64_t begin = row->address, end; begin < row_end; begin = end) {
        end = UMT_MIN(row_end, umt_round_up(begin + 1, UMT_PAGE_BYTES));
        struct umt_page_use *use = page_at(builder, begin >> UMT_PAGE_SHIFT);
        use->kinds |= 1 << row->kind;
        use->accesses[row->kind] += count * umt_ceil_div(end - begin, WORD_BYTES);
        use->bytes[row->kind] += count * (end - begin);
        use->sectors[row->kind] += count * units_spanned(begin, end, SECTOR_BYTES);
        use->lines += count * units_spanned(begin, end, LINE_BYTES);
        use->steps += count * umt_ceil_div(end - begin, LINE_BYTES);
        use->progress_bins |= moments_of(done + (double)(begin - row->address),
                                         done + (double)(end - row->address), total);
    }
}

static int compare_pages(const void *left, const void *right)
{
    const struct umt_page_use *a = left, *b = right;
    return (a->page > b->page) - (a->page < b->page);
}

static bool count_pages(struct umt_builder *builder)
{
    double total = 0, done = 0;
    umt_vec_each (row, &builder->rows)
        total += (double)row->bytes;
    builder->pages.count = 0;
    umt_map_free(&builder->page_places);
    umt_vec_each (row, &builder->rows) {
        count_row(builder, row, done, total);
        done += (double)row->bytes;
        if (builder->pages.count > LAUNCH_MAX_BYTES >> UMT_PAGE_SHIFT)
            return fail_too_wide(builder->err);
    }
    umt_vec_sort(&builder->pages, compare_pages);
    return true;
}

/* Any later rows before the next launch continue this one. */
static bool write_launch(struct umt_builder *builder)
{
    if (!builder->launch_unwritten && !builder->rows.count)
        return true;
    if (!count_pages(builder))
        return false;
    builder->launch.pages = builder->pages.items;
    builder->launch.page_count = builder->pages.count;
    bool ok = emit(builder, (struct umt_event){UMT_EVENT_LAUNCH, .launch = builder->launch});
    for (size_t first = 0; ok && first < builder->rows.count; first += EVENT_MAX_ROWS) {
        struct umt_accesses some = {builder->rows.items + first,
                                    UMT_MIN(EVENT_MAX_ROWS, builder->rows.count - first)};
        ok = emit(builder, (struct umt_event){UMT_EVENT_ACCESSES, .accesses = some});
    }
    builder->launch.flags = UMT_LAUNCH_CONTINUED;
    builder->launch_unwritten = false;
    builder->rows.count = builder->counts.count = 0;
    return ok;
}

static bool take_launch(struct umt_builder *builder, const struct umt_log_row *row)
{
    size_t known = builder->kernels.count;
    uint32_t kernel = umt_names_intern(&builder->kernels, row->object);
    builder->launch = (struct umt_launch){.kernel = kernel};
    builder->launched = builder->launch_unwritten = true;
    return kernel < known ||
           emit(builder, (struct umt_event){UMT_EVENT_KERNEL, .kernel = {kernel, row->object, ""}});
}

static bool take_alloc(struct umt_builder *builder, const struct umt_log_row *row)
{
    if (row->bytes > ALLOC_MAX_BYTES || builder->next_address > UMT_ADDRESS_LIMIT / 2)
        return umt_fail(builder->err,
                        "'%.200s' is over the limit of %s for one allocation, or of %s for all; "
                        "check the column bytes",
                        row->object, umt_size_label(ALLOC_MAX_BYTES).text,
                        umt_size_label(UMT_ADDRESS_LIMIT / 2).text);
    uint32_t object = umt_names_intern(&builder->objects, row->object);
    if (object == builder->holdings.count) {
        umt_vec_push(&builder->holdings, (struct holding){0});
        struct umt_object definition = {object, row->object, row->group, NULL, NULL};
        if (!emit(builder, (struct umt_event){UMT_EVENT_OBJECT, .object = definition}))
            return false;
    }
    struct holding *holding = &builder->holdings.items[object];
    if (holding->live)
        return umt_fail(builder->err,
                        "'%.200s' is allocated already; free it first, or use another name",
                        row->object);
    *holding = (struct holding){builder->allocs++, builder->next_address, row->bytes, true};
    builder->next_address += umt_round_up(row->bytes, UMT_BLOCK_BYTES);
    struct umt_alloc alloc = {.id = holding->id,
                              .object = object,
                              .kind = UMT_MEMORY_DEVICE,
                              .address = holding->address,
                              .bytes = holding->bytes};
    return emit(builder, (struct umt_event){UMT_EVENT_ALLOC, .alloc = alloc});
}

static bool take_gpu_access(struct umt_builder *builder, struct umt_access access, uint64_t count)
{
    if (!builder->launched)
        return umt_fail(builder->err, "a GPU access comes before any launch; put a row such as "
                                      "launch,NAME above it, or use cpu-read or cpu-write");
    if (access.bytes > LAUNCH_MAX_BYTES)
        return fail_too_wide(builder->err);
    if (count > ROW_MAX_COUNT)
        return umt_fail(builder->err, "the count is over the limit of 2^40; check its column");
    if (access.bytes && count) {
        umt_vec_push(&builder->rows, access);
        umt_vec_push(&builder->counts, count);
    }
    return builder->rows.count < LAUNCH_MAX_ROWS || write_launch(builder);
}

/* A row about an object that must be live. */
static bool take_use(struct umt_builder *builder, const struct umt_log_row *row)
{
    size_t object;
    if (!umt_names_find(&builder->objects, row->object, &object))
        return umt_fail(builder->err,
                        "'%.200s' was never allocated; put its alloc row above, with the name "
                        "spelt exactly alike",
                        row->object);
    struct holding *holding = &builder->holdings.items[object];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each name has its holding
    if (!holding->live)
        return umt_fail(builder->err, "'%.200s' was freed already; check the order of the rows",
                        row->object);
    if (row->op == UMT_LOG_FREE) {
        holding->live = false;
        return emit(builder, (struct umt_event){UMT_EVENT_FREE, .ref = {holding->id}});
    }
    if (row->offset > holding->bytes || row->bytes > holding->bytes - row->offset)
        return umt_fail(builder->err,
                        "the range goes past the end of '%.200s', which has %" PRIu64
                        " bytes; offsets count bytes from the object's start",
                        row->object, holding->bytes);
    uint64_t address = holding->address + row->offset;
    if (row->op <= UMT_LOG_ATOMIC)
        return take_gpu_access(
            builder, (struct umt_access){address, row->bytes, 0, (enum umt_access_kind)row->op},
            row->count);
    struct umt_cpu_touch touch = {address, row->bytes,
                                  row->op == UMT_LOG_CPU_READ ? UMT_READ : UMT_WRITE};
    return !row->bytes || !row->count ||
           emit(builder, (struct umt_event){UMT_EVENT_CPU_TOUCH, .cpu_touch = touch});
}

static bool take_row(struct umt_builder *builder, const struct umt_log_row *row)
{
    if (row->op > UMT_LOG_ATOMIC && !write_launch(builder))
        return false;
    if (row->op == UMT_LOG_LAUNCH)
        return take_launch(builder, row);
    return row->op == UMT_LOG_ALLOC ? take_alloc(builder, row) : take_use(builder, row);
}

static bool blame(const struct umt_builder *builder)
{
    return !builder->write_failed && umt_table_blame(builder->log, builder->err);
}

bool umt_builder_add(struct umt_builder *builder, const struct umt_log_row *row)
{
    if (builder->rows_taken++ % 1024 == 0)
        umt_progress_update(&builder->bar, umt_table_share_read(builder->log));
    return take_row(builder, row) || blame(builder);
}

struct umt_builder *umt_builder_open(struct umt_writer *writer, const struct umt_table *log,
                                     struct umt_error *err)
{
    struct umt_builder *builder = umt_calloc(1, sizeof *builder);
    *builder = (struct umt_builder){.writer = writer,
                                    .log = log,
                                    .err = err,
                                    .next_address = FIRST_ADDRESS,
                                    .bar = umt_progress_start("importing")};
    struct umt_run run = {.probes = UMT_PROBES_EXACT, .sample_rate = 1};
    emit(builder, (struct umt_event){UMT_EVENT_RUN, .run = run}); /* a failure comes again */
    return builder;
}

bool umt_builder_close(struct umt_builder *builder, bool is_whole)
{
    umt_progress_finish(&builder->bar);
    bool ok = is_whole && (write_launch(builder) || blame(builder)) &&
              emit(builder, (struct umt_event){.type = UMT_EVENT_END});
    umt_names_free(&builder->objects);
    umt_names_free(&builder->kernels);
    umt_vec_free(&builder->holdings);
    umt_vec_free(&builder->rows);
    umt_vec_free(&builder->counts);
    umt_vec_free(&builder->pages);
    umt_map_free(&builder->page_places);
    free(builder);
    return ok;
}
