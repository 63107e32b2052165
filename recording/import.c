#include "recording/import.h"

#include <inttypes.h>

#include "recording/format.h"
#include "recording/log.h"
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

#define WORD_BYTES 4
#define SECTOR_BYTES 32
#define LINE_BYTES 128
#define MOMENTS 32

/* An object's allocation. It has one at a time. */
struct holding {
    uint64_t id, address, bytes;
    bool live;
};

struct importer {
    struct umt_writer *writer;
    struct umt_error *err;
    bool write_failed;
    struct umt_names objects, kernels;
    UMT_VEC(struct holding) holdings; /* by object */
    uint64_t allocs, next_address;

    struct umt_launch launch;
    bool launched, launch_unwritten;
    UMT_VEC(struct umt_access) rows;
    UMT_VEC(struct umt_page_use) pages;
    struct umt_map page_places; /* to its index in `pages`, plus 1 */
};

static bool emit(struct importer *importer, struct umt_event event)
{
    importer->write_failed = !umt_writer_add(importer->writer, &event, importer->err);
    return !importer->write_failed;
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

static struct umt_page_use *page_at(struct importer *importer, uint64_t page)
{
    uint64_t *place = umt_map_at(&importer->page_places, page);
    if (!*place) {
        umt_vec_push(&importer->pages, (struct umt_page_use){.page = page});
        *place = importer->pages.count;
    }
    return &importer->pages.items[*place - 1];
}

static bool fail_too_wide(struct umt_error *err)
{
    return umt_fail(err, "one launch touches over the limit of %s; split it into several",
                    umt_size_label(LAUNCH_MAX_BYTES).text);
}

/* `done` bytes of the launch's `total` came before the row. */
static void count_row(struct importer *importer, const struct umt_access *row, double done,
                      double total)
{
    uint64_t row_end = row->address + row->bytes;
    for (uint64_t begin = row->address, end; begin < row_end; begin = end) {
        end = UMT_MIN(row_end, umt_round_up(begin + 1, UMT_PAGE_BYTES));
        struct umt_page_use *use = page_at(importer, begin >> UMT_PAGE_SHIFT);
        use->kinds |= 1 << row->kind;
        use->accesses[row->kind] += umt_ceil_div(end - begin, WORD_BYTES);
        use->bytes[row->kind] += end - begin;
        use->sectors[row->kind] += units_spanned(begin, end, SECTOR_BYTES);
        use->lines += units_spanned(begin, end, LINE_BYTES);
        use->steps += umt_ceil_div(end - begin, LINE_BYTES);
        use->moments |= moments_of(done + (double)(begin - row->address),
                                   done + (double)(end - row->address), total);
    }
}

static int compare_pages(const void *left, const void *right)
{
    const struct umt_page_use *a = left, *b = right;
    return (a->page > b->page) - (a->page < b->page);
}

static bool count_pages(struct importer *importer)
{
    double total = 0, done = 0;
    umt_vec_each (row, &importer->rows)
        total += (double)row->bytes;
    importer->pages.count = 0;
    umt_map_free(&importer->page_places);
    umt_vec_each (row, &importer->rows) {
        count_row(importer, row, done, total);
        done += (double)row->bytes;
        if (importer->pages.count > LAUNCH_MAX_BYTES >> UMT_PAGE_SHIFT)
            return fail_too_wide(importer->err);
    }
    umt_vec_sort(&importer->pages, compare_pages);
    return true;
}

/* Any later rows before the next launch continue this one. */
static bool write_launch(struct importer *importer)
{
    if (!importer->launch_unwritten && !importer->rows.count)
        return true;
    if (!count_pages(importer))
        return false;
    importer->launch.pages = importer->pages.items;
    importer->launch.page_count = importer->pages.count;
    bool ok = emit(importer, (struct umt_event){UMT_EVENT_LAUNCH, .launch = importer->launch});
    for (size_t first = 0; ok && first < importer->rows.count; first += EVENT_MAX_ROWS) {
        struct umt_accesses some = {importer->rows.items + first,
                                    UMT_MIN(EVENT_MAX_ROWS, importer->rows.count - first)};
        ok = emit(importer, (struct umt_event){UMT_EVENT_ACCESSES, .accesses = some});
    }
    importer->launch.flags = UMT_LAUNCH_CONTINUED;
    importer->launch_unwritten = false;
    importer->rows.count = 0;
    return ok;
}

static bool take_launch(struct importer *importer, const struct umt_log_row *row)
{
    size_t known = importer->kernels.count;
    uint32_t kernel = umt_names_intern(&importer->kernels, row->object);
    importer->launch = (struct umt_launch){.kernel = kernel};
    importer->launched = importer->launch_unwritten = true;
    return kernel < known ||
           emit(importer,
                (struct umt_event){UMT_EVENT_KERNEL, .kernel = {kernel, row->object, ""}});
}

static bool take_alloc(struct importer *importer, const struct umt_log_row *row)
{
    if (row->bytes > ALLOC_MAX_BYTES || importer->next_address > UMT_ADDRESS_LIMIT / 2)
        return umt_fail(importer->err,
                        "'%.200s' is over the limit of %s for one allocation, or of %s for all; "
                        "check the column bytes",
                        row->object, umt_size_label(ALLOC_MAX_BYTES).text,
                        umt_size_label(UMT_ADDRESS_LIMIT / 2).text);
    uint32_t object = umt_names_intern(&importer->objects, row->object);
    if (object == importer->holdings.count) {
        umt_vec_push(&importer->holdings, (struct holding){0});
        struct umt_object definition = {object, row->object, row->group, NULL};
        if (!emit(importer, (struct umt_event){UMT_EVENT_OBJECT, .object = definition}))
            return false;
    }
    struct holding *holding = &importer->holdings.items[object];
    if (holding->live)
        return umt_fail(importer->err,
                        "'%.200s' is allocated already; free it first, or use another name",
                        row->object);
    *holding = (struct holding){importer->allocs++, importer->next_address, row->bytes, true};
    importer->next_address += umt_round_up(row->bytes, UMT_BLOCK_BYTES);
    struct umt_alloc alloc = {.id = holding->id,
                              .object = object,
                              .kind = UMT_MEMORY_DEVICE,
                              .address = holding->address,
                              .bytes = holding->bytes};
    return emit(importer, (struct umt_event){UMT_EVENT_ALLOC, .alloc = alloc});
}

static bool take_gpu_access(struct importer *importer, struct umt_access access)
{
    if (!importer->launched)
        return umt_fail(importer->err, "a GPU access comes before any launch; put a row such as "
                                       "launch,NAME above it, or use cpu-read or cpu-write");
    if (access.bytes > LAUNCH_MAX_BYTES)
        return fail_too_wide(importer->err);
    if (access.bytes)
        umt_vec_push(&importer->rows, access);
    return importer->rows.count < LAUNCH_MAX_ROWS || write_launch(importer);
}

/* A row about an object that must be live. */
static bool take_use(struct importer *importer, const struct umt_log_row *row)
{
    size_t object;
    if (!umt_names_find(&importer->objects, row->object, &object))
        return umt_fail(importer->err,
                        "'%.200s' was never allocated; put its alloc row above, with the name "
                        "spelt exactly alike",
                        row->object);
    struct holding *holding = &importer->holdings.items[object];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each name has its holding
    if (!holding->live)
        return umt_fail(importer->err, "'%.200s' was freed already; check the order of the rows",
                        row->object);
    if (row->op == UMT_LOG_FREE) {
        holding->live = false;
        return emit(importer, (struct umt_event){UMT_EVENT_FREE, .ref = {holding->id}});
    }
    if (row->offset > holding->bytes || row->bytes > holding->bytes - row->offset)
        return umt_fail(importer->err,
                        "the range goes past the end of '%.200s', which has %" PRIu64
                        " bytes; offsets count bytes from the object's start",
                        row->object, holding->bytes);
    uint64_t address = holding->address + row->offset;
    if (row->op <= UMT_LOG_ATOMIC)
        return take_gpu_access(
            importer, (struct umt_access){address, row->bytes, 0, (enum umt_access_kind)row->op});
    struct umt_cpu_touch touch = {address, row->bytes,
                                  row->op == UMT_LOG_CPU_READ ? UMT_READ : UMT_WRITE};
    return !row->bytes ||
           emit(importer, (struct umt_event){UMT_EVENT_CPU_TOUCH, .cpu_touch = touch});
}

static bool take_row(struct importer *importer, const struct umt_log_row *row)
{
    if (row->op > UMT_LOG_ATOMIC && !write_launch(importer))
        return false;
    if (row->op == UMT_LOG_LAUNCH)
        return take_launch(importer, row);
    return row->op == UMT_LOG_ALLOC ? take_alloc(importer, row) : take_use(importer, row);
}

static bool take_rows(struct importer *importer, struct umt_log *log)
{
    struct umt_progress bar = umt_progress_start("importing");
    struct umt_log_row row;
    int got = 0;
    bool ok = true;
    for (uint64_t rows = 0; ok && (got = umt_log_next(log, &row, importer->err)) > 0; rows++) {
        ok = take_row(importer, &row);
        if (rows % 1024 == 0)
            umt_progress_update(&bar, umt_log_share_read(log));
    }
    umt_progress_finish(&bar);
    if (got < 0)
        return false;
    if (ok && write_launch(importer))
        return true;
    return !importer->write_failed && umt_log_blame(log, importer->err);
}

bool umt_import_log(const char *log_path, struct umt_writer *writer, struct umt_error *err)
{
    struct umt_log *log = umt_log_open(log_path, err);
    if (!log)
        return false;
    struct importer importer = {.writer = writer, .err = err, .next_address = FIRST_ADDRESS};
    struct umt_run run = {.probes = UMT_PROBES_EXACT, .sample_rate = 1};
    bool ok = emit(&importer, (struct umt_event){UMT_EVENT_RUN, .run = run}) &&
              take_rows(&importer, log) &&
              emit(&importer, (struct umt_event){.type = UMT_EVENT_END});
    umt_names_free(&importer.objects);
    umt_names_free(&importer.kernels);
    umt_vec_free(&importer.holdings);
    umt_vec_free(&importer.rows);
    umt_vec_free(&importer.pages);
    umt_map_free(&importer.page_places);
    umt_log_close(log);
    return ok;
}
