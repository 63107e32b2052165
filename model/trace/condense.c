#include "model/trace/condense.h"

#include <math.h>

#include "model/trace/residency.h"
#include "model/trace/traffic.h"

#define PAGE_LINES ((double)UMT_PAGE_BYTES / UMT_LINE_BYTES)
#define BATCH_ENTRIES 256
#define UNSEEN_WEIGHT (1.0 / 16)

/* One launch, while its pages are taken. */
struct builder {
    struct umt_trace *trace;
    struct umt_launch_shape shape;
    struct umt_progress_curve curve;
    UMT_VEC(struct umt_draft) drafts; /* of the latest allocation */
    uint64_t serial_steps;            /* the mean over the present block */
};

static struct umt_trace_op *last_op(struct umt_trace *trace)
{
    return &trace->ops.items[trace->ops.count - 1];
}

static void add_use(struct umt_trace *trace, const struct umt_block_use *use)
{
    struct umt_trace_op *op = last_op(trace);
    uint32_t number = trace->allocations.items[use->visit.allocation].object;
    struct umt_trace_object *object = &trace->objects.items[number];
    object->written |= use->visit.written && (object->used || !umt_on_cpu(op));
    object->used |= op->kind == UMT_OP_LAUNCH;
    op->use_count++;
    op->bytes += use->bytes;
    umt_vec_push(&trace->uses, *use);
}

/* ---- Launches ---- */

/* Each warp that waits for a line has an entry in the batch. A page in passing use has all its
 * lines asked for at once, and one in lasting use a line at a time. */
static void fill_batch(struct umt_block_use *use, double lines_per_page, double warps)
{
    double room = fmax(1, fmin(BATCH_ENTRIES, warps));
    double entries = use->lasting ? 1 : fmax(1, fmin(lines_per_page, PAGE_LINES));
    double grains = fmin(use->visit.grains * fmin(1, room / entries), fmin(room, entries));
    use->visit.more_batch_pages = (uint16_t)fmax(0, room / entries - 1);
    use->visit.more_batch_grains = (uint8_t)fmax(0, grains - 1);
}

static void close_drafts(struct builder *builder)
{
    umt_residency_settle(builder->drafts.items, builder->drafts.count, &builder->curve,
                         builder->shape.depth);
    umt_vec_each (draft, &builder->drafts) {
        struct umt_block_use *use = &draft->use;
        double lines_per_page = draft->tally.lines / umt_bit_count(use->visit.pages);
        use->visit.grains = (uint8_t)fmin(UMT_PAGE_GRAINS, fmax(1, round(lines_per_page)));
        fill_batch(use, lines_per_page, builder->shape.warps);
        add_use(builder->trace, use);
    }
    builder->drafts.count = 0;
}

static struct umt_draft *draft_for(struct builder *builder, uint32_t allocation, uint32_t block)
{
    if (builder->drafts.count && builder->drafts.items[0].use.visit.allocation != allocation)
        close_drafts(builder);
    size_t count = builder->drafts.count;
    if (!count || builder->drafts.items[count - 1].use.visit.block != block)
        umt_vec_push(&builder->drafts,
                     (struct umt_draft){.use.visit = {.allocation = allocation, .block = block}});
    return &builder->drafts.items[builder->drafts.count - 1];
}

static void add_page(struct builder *builder, uint32_t number, const struct umt_page_use *page,
                     double share)
{
    const struct umt_trace_allocation *allocation = &builder->trace->allocations.items[number];
    uint64_t index = UMT_MIN(page->page - (allocation->address >> UMT_PAGE_SHIFT),
                             (allocation->bytes - 1) >> UMT_PAGE_SHIFT);
    struct umt_draft *draft = draft_for(builder, number, index / UMT_BLOCK_PAGES);
    struct umt_block_use *use = &draft->use;
    uint32_t bit = UINT32_C(1) << index % UMT_BLOCK_PAGES;
    use->visit.pages |= bit;
    use->visit.written |= page->kinds & ~(1 << UMT_READ) ? bit : 0;
    use->bytes += share * umt_sum_of_kinds(page->sectors) * UMT_SECTOR_BYTES;
    struct umt_page_use pooled = *page;
    pooled.serial_steps = UMT_MIN(builder->serial_steps, page->steps);
    umt_traffic_add(&use->traffic, &pooled, share, UMT_MIN(allocation->bytes, UMT_PAGE_BYTES),
                    &builder->shape);
    umt_block_tally_add(&draft->tally, page, &builder->curve);
}

static bool was_given(const struct umt_launch *launch, uint32_t allocation)
{
    for (size_t i = 0; i < launch->pointed_count; i++)
        if (launch->pointed[i].alloc == allocation)
            return true;
    return false;
}

static double weight_of(const struct umt_stretch *piece, const struct umt_launch *launch)
{
    return piece->share *
           (piece->share == 1 || was_given(launch, piece->alloc->id) ? 1 : UNSEEN_WEIGHT);
}

/* Small allocations share a page. Its counts go by bytes, and mostly to those that the launch was
 * given. The others get a little, since a pointer to them may lie in memory. */
static void share_page(struct umt_condenser *condenser, struct builder *builder,
                       const struct umt_launch *launch, const struct umt_page_use *page)
{
    umt_live_split_span(&condenser->live, page, &condenser->pieces);
    double whole = 0;
    umt_vec_each (piece, &condenser->pieces)
        whole += weight_of(piece, launch);
    umt_vec_each (piece, &condenser->pieces)
        add_page(builder, piece->alloc->id, page, weight_of(piece, launch) / whole);
}

/* Whether a second sample of a page comes from the same warp is mostly chance, so the pages of a
 * block are judged together. Returns where those from `first` on end. */
static size_t pool_block(struct builder *builder, const struct umt_launch *launch, size_t first)
{
    const struct umt_page_use *pages = launch->pages;
    uint64_t serial_steps = 0, sampled = 0;
    size_t end = first;
    for (; end < launch->page_count &&
           pages[end].page / UMT_BLOCK_PAGES == pages[first].page / UMT_BLOCK_PAGES;
         end++) {
        serial_steps += pages[end].serial_steps;
        sampled += pages[end].steps != 0;
    }
    builder->serial_steps = serial_steps / UMT_MAX(sampled, 1);
    return end;
}

/* All that its uses follow from, while the same allocations live. */
static uint64_t key_of(const struct umt_launch *launch)
{
    uint64_t key = umt_mix(launch->pages_id);
    for (int axis = 0; axis < 3; axis++)
        key = umt_mix(key + ((uint64_t)launch->grid[axis] << 32 | launch->block[axis]));
    for (size_t i = 0; i < launch->pointed_count; i++)
        key = umt_mix(key + launch->pointed[i].alloc + 1);
    return key;
}

static bool share_earlier_uses(struct umt_condenser *condenser, const struct umt_launch *launch)
{
    struct umt_trace *trace = condenser->trace;
    uint64_t *place = umt_map_at(&condenser->launches, key_of(launch));
    if (!*place) {
        *place = trace->ops.count;
        return false;
    }
    const struct umt_trace_op *earlier = &trace->ops.items[*place - 1];
    struct umt_trace_op *op = last_op(trace);
    op->shares_uses = true;
    op->first_use = earlier->first_use;
    op->use_count = earlier->use_count;
    op->bytes = earlier->bytes;
    return true;
}

void umt_condense_launch(struct umt_condenser *condenser, const struct umt_launch *launch)
{
    if (launch->pages_id && share_earlier_uses(condenser, launch))
        return;
    struct builder builder = {.trace = condenser->trace,
                              .shape = umt_launch_shape_of(launch),
                              .curve =
                                  umt_progress_curve_of(launch, condenser->trace->run.sample_rate)};
    condenser->pieces.count = 0;
    for (size_t i = 0, block_end = 0; i < launch->page_count; i++) {
        if (i == block_end)
            block_end = pool_block(&builder, launch, i);
        share_page(condenser, &builder, launch, &launch->pages[i]);
    }
    close_drafts(&builder);
    umt_vec_free(&builder.drafts);
}

/* ---- Ranges ---- */

typedef void range_taker(struct umt_trace *trace, const struct umt_block_visit *visit,
                         uint64_t bytes);

static void walk_range(struct umt_condenser *condenser, uint64_t address, uint64_t bytes,
                       enum umt_access_kind kind, range_taker *take)
{
    const struct umt_alloc *allocation = umt_live_at(&condenser->live, address);
    if (!allocation)
        return;
    struct umt_block_visit visit = {.allocation = allocation->id};
    uint64_t offset = address - allocation->address;
    uint64_t end = offset + UMT_MIN(bytes, allocation->bytes - offset);
    while (offset < end) {
        visit.block = offset / UMT_BLOCK_BYTES;
        uint64_t length = UMT_MIN(end, (visit.block + UINT64_C(1)) * UMT_BLOCK_BYTES) - offset;
        visit.pages = umt_pages_within(visit.block, offset, length);
        visit.written = kind == UMT_READ ? 0 : visit.pages;
        visit.grains = UMT_MIN(UMT_PAGE_GRAINS, umt_ceil_div(length, UMT_GRAIN_BYTES));
        take(condenser->trace, &visit, length);
        offset += length;
    }
}

static void take_as_use(struct umt_trace *trace, const struct umt_block_visit *visit,
                        uint64_t bytes)
{
    float lines = (float)umt_ceil_div(bytes, UMT_LINE_BYTES);
    float sectors = (float)umt_ceil_div(bytes, UMT_SECTOR_BYTES);
    struct umt_block_use use = {.visit = *visit, .bins = 1, .repeats = 1, .bytes = (float)bytes};
    if (visit->written)
        use.traffic = (struct umt_traffic){.writes = lines, .write_sectors = sectors};
    else
        use.traffic = (struct umt_traffic){.reads = lines, .read_sectors = sectors};
    use.traffic.lookups = lines;
    add_use(trace, &use);
}

/* Whether the second goes on upwards from the first, so that the two are one visit. */
static bool continues(const struct umt_block_visit *first, const struct umt_block_visit *second)
{
    uint32_t lowest = second->pages & -second->pages;
    return first->allocation == second->allocation && first->block == second->block &&
           !first->written == !second->written && first->pages / 2 < lowest;
}

static void take_as_visit(struct umt_trace *trace, const struct umt_block_visit *visit,
                          uint64_t bytes)
{
    (void)bytes;
    struct umt_trace_op *op = last_op(trace);
    struct umt_block_visit *last =
        op->visit_count ? trace->visits.items + trace->visits.count - 1 : NULL;
    if (last && continues(last, visit)) {
        unsigned grains = last->pages & visit->pages ? last->grains + visit->grains : last->grains;
        last->grains = UMT_MIN(UMT_PAGE_GRAINS, UMT_MAX(grains, visit->grains));
        last->pages |= visit->pages;
        last->written |= visit->written;
    } else {
        umt_vec_push(&trace->visits, *visit);
        op->visit_count++;
    }
}

void umt_condense_range(struct umt_condenser *condenser, uint64_t address, uint64_t bytes,
                        enum umt_access_kind kind)
{
    walk_range(condenser, address, bytes, kind, take_as_use);
}

void umt_condense_row(struct umt_condenser *condenser, const struct umt_access *row)
{
    walk_range(condenser, row->address, row->bytes, row->kind, take_as_visit);
}
