#include "ptxrewrite/batch.h"

#include <inttypes.h>

#include "ptxrewrite/probe_state.h"
#include "ptxrewrite/routines.h"
#include "support/numbers.h"

#define TICK_STEP 0x6a09f000u /* the square root of 2; see routines.ptx */
#define SIDESTEP 0x51f0d000u  /* keeps batches in step off the ticks that later ones will have */

/* A group this narrow seldom straddles two pages, so a test for that replaces a second look-up. */
enum { NARROW_GROUP_BYTES = 512 };
/* Sites this close mostly touch the same lines, so fewer samples of each tell as much. */
enum { NEIGHBOUR_BYTES = 32 };
/* Their leaves are asked for at once, and each takes a register. */
enum { POINTS_AT_ONCE = 4 };
/* More turns spread the samples more evenly, which a loop does by itself. */
enum { TURN_BITS_IN_STEP = 4, TURN_BITS_IN_LOOP = 2 };

#define emit(...) umt_text_printf(batch->out, __VA_ARGS__)

void umt_batch_prologue(struct umt_batch *batch, bool calls_functions)
{
    emit("\n\t.reg .b64 %%umt_address<%d>;\n\t.reg .b32 %%umt_leaf<%d>;\n\t"
         ".reg .pred %%umt_active<%d>, %%umt_miss<%d>;\n\t",
         UMT_BATCH_GROUPS, POINTS_AT_ONCE, UMT_BATCH_GROUPS, 2 * UMT_BATCH_GROUPS);
    umt_routines_paste(batch->out, "registers");
    umt_routines_paste(batch->out, batch->in_kernel ? "kernel_prologue" : "function_prologue");
    if (batch->in_kernel && calls_functions)
        umt_routines_paste(batch->out, "publish_arguments");
}

static bool can_join(const struct umt_ptx_site_group *group, const struct umt_ptx_site *site)
{
    const struct umt_ptx_site *first = &group->first;
    int64_t offset = site->offset - first->offset;
    int64_t span = UMT_MAX(group->highest, offset) - UMT_MIN(group->lowest, offset);
    return group->open && span < (int64_t)UMT_PAGE_BYTES && site->kind == first->kind &&
           site->generic == first->generic && umt_token_same(&site->base, &first->base) &&
           umt_token_same(&site->guard, &first->guard) &&
           site->guard_negated == first->guard_negated &&
           umt_token_same(&site->unless, &first->unless) &&
           umt_token_same(&site->unless_zero, &first->unless_zero);
}

/* Copies the address and the condition, since the access itself may overwrite them. */
static void save_operands(struct umt_batch *batch, const struct umt_ptx_site *site, unsigned g)
{
    emit("%s %%umt_address%u, %.*s;\n\t", site->narrow_base ? "cvt.u64.u32" : "mov.u64", g,
         UMT_SPELL(&site->base));
    if (site->offset)
        emit("add.s64 %%umt_address%u, %%umt_address%u, %" PRId64 ";\n\t", g, g, site->offset);
    if (site->generic)
        emit("isspacep.global %%umt_active%u, %%umt_address%u;\n\t", g, g);
    else if (site->unless.length)
        emit("not.pred %%umt_active%u, %.*s;\n\t", g, UMT_SPELL(&site->unless));
    else if (site->unless_zero.length)
        emit("setp.ne.u32 %%umt_active%u, %.*s, 0;\n\t", g, UMT_SPELL(&site->unless_zero));
    else
        emit("mov.pred %%umt_active%u, 1;\n\t", g);
    if (!batch->in_kernel)
        emit("and.pred %%umt_active%u, %%umt_active%u, %%umt_on;\n\t", g, g);
    if (site->guard.length)
        emit("and.pred %%umt_active%u, %%umt_active%u, %s%.*s;\n\t", g, g,
             site->guard_negated ? "!" : "", UMT_SPELL(&site->guard));
}

static uint32_t site_word(const struct umt_ptx_site *site)
{
    unsigned size = 31 - __builtin_clz(site->bytes);
    return site->source << UMT_SITE_SOURCE_SHIFT | (site->looped ? UMT_SITE_LOOPED : 0) |
           size << UMT_SITE_SIZE_SHIFT | site->kind;
}

void umt_batch_add(struct umt_batch *batch, const struct umt_ptx_site *site, const char *position)
{
    unsigned g = 0;
    while (g < batch->group_count && !can_join(&batch->groups[g], site))
        g++;
    if (g == UMT_BATCH_GROUPS || batch->site_count == UMT_BATCH_SITES) {
        umt_batch_flush(batch, position);
        g = 0;
    }
    struct umt_ptx_site_group *group = &batch->groups[g];
    if (g == batch->group_count) {
        *group = (struct umt_ptx_site_group){.first = *site, .position = position, .open = true};
        batch->group_count++;
        batch->most_groups = UMT_MAX(batch->most_groups, batch->group_count);
    }
    int64_t offset = site->offset - group->first.offset;
    group->lowest = UMT_MIN(group->lowest, offset);
    group->highest = UMT_MAX(group->highest, offset);
    batch->sites[batch->site_count++] = (struct umt_batched_site){g, site_word(site), offset};
}

void umt_batch_forget(struct umt_batch *batch, const struct umt_token *name)
{
    for (unsigned g = 0; g < batch->group_count; g++) {
        const struct umt_ptx_site *site = &batch->groups[g].first;
        if (!name || umt_token_same(name, &site->base) || umt_token_same(name, &site->guard) ||
            umt_token_same(name, &site->unless) || umt_token_same(name, &site->unless_zero))
            batch->groups[g].open = false;
    }
}

static void copy_up_to(struct umt_batch *batch, const char *position)
{
    umt_text_append(batch->out, batch->copied, position - batch->copied);
    batch->copied = position;
}

static void emit_address(struct umt_batch *batch, unsigned g, int64_t offset)
{
    emit("add.s64 %%umt_wide, %%umt_address%u, %" PRId64 ";\n\t", g, offset);
}

static size_t filter_offset(const struct umt_ptx_site_group *group)
{
    return offsetof(struct umt_probe_state, filter) +
           (size_t)group->first.kind * UMT_FILTER_ENTRIES * sizeof(uint32_t);
}

static bool is_narrow(const struct umt_ptx_site_group *group)
{
    return group->highest - group->lowest <= NARROW_GROUP_BYTES;
}

/* A point is an end of a group that is looked up: 2g for group g's lowest, and 2g + 1 for its
 * highest if it is wide. */
static unsigned list_points(const struct umt_batch *batch, unsigned *points)
{
    unsigned count = 0;
    for (unsigned g = 0; g < batch->group_count; g++) {
        points[count++] = 2 * g;
        if (!is_narrow(&batch->groups[g]))
            points[count++] = 2 * g + 1;
    }
    return count;
}

static void emit_locate(struct umt_batch *batch, unsigned point)
{
    const struct umt_ptx_site_group *group = &batch->groups[point / 2];
    emit_address(batch, point / 2, point % 2 ? group->highest : group->lowest);
    umt_routines_paste(batch->out, "locate");
}

/* Sets its %umt_miss if the point's page may lack its flag. */
static void emit_look_up(struct umt_batch *batch, unsigned point)
{
    unsigned g = point / 2;
    emit_locate(batch, point);
    emit("@%%umt_active%u ld.global.u32 %%umt_other, [%%umt_wide+%zu];\n\t"
         "setp.ne.and.u32 %%umt_miss%u, %%umt_other, %%umt_word, %%umt_active%u;\n\t",
         g, filter_offset(&batch->groups[g]), point, g);
    emit("or.pred %%umt_missed, %%umt_missed, %%umt_miss%u;\n\t", point);
}

/* Sets %umt_unusual if a group lies on two pages. */
static void emit_straddle_test(struct umt_batch *batch, unsigned g)
{
    const struct umt_ptx_site_group *group = &batch->groups[g];
    emit_address(batch, g, group->highest);
    emit("cvt.u32.u64 %%umt_low, %%umt_wide;\n\t"
         "shl.b32 %%umt_low, %%umt_low, %d;\n\t"
         "setp.lt.and.u32 %%umt_go, %%umt_low, %" PRId64 ", %%umt_active%u;\n\t"
         "or.pred %%umt_unusual, %%umt_unusual, %%umt_go;\n\t",
         32 - UMT_PAGE_SHIFT, (group->highest - group->lowest) << (32 - UMT_PAGE_SHIFT), g);
}

static void emit_check(struct umt_batch *batch, unsigned g)
{
    const struct umt_ptx_site_group *group = &batch->groups[g];
    if (g == 0)
        emit("mov.pred %%umt_missed, 0;\n\tmov.pred %%umt_unusual, 0;\n\t");
    emit_look_up(batch, 2 * g);
    if (!is_narrow(group))
        emit_look_up(batch, 2 * g + 1);
    else if (group->highest != group->lowest)
        emit_straddle_test(batch, g);
}

/* A stencil's rows are often on one page, which the first of them will flag. */
static void emit_skip_if_same_page(struct umt_batch *batch, unsigned point, unsigned earlier)
{
    if (batch->groups[point / 2].first.kind != batch->groups[earlier / 2].first.kind)
        return;
    emit_locate(batch, earlier);
    emit("mov.b32 %%umt_low, %%umt_word;\n\t");
    emit_locate(batch, point);
    emit("setp.ne.or.u32 %%umt_go, %%umt_low, %%umt_word, !%%umt_active%u;\n\t"
         "and.pred %%umt_miss%u, %%umt_miss%u, %%umt_go;\n\t",
         earlier / 2, point, point);
}

/* It looks at the filter again: the real access took long enough for another warp to get there,
 * and hundreds of stores to one address are what a sweep's probes cost most. The leaf starts at 0
 * only so that it does not seem to be live all along. */
static void emit_leaf_load(struct umt_batch *batch, unsigned point, unsigned leaf)
{
    emit_locate(batch, point);
    emit("mov.b32 %%umt_low, %%umt_word;\n\t"
         "@%%umt_miss%u ld.global.ca.u32 %%umt_low, [%%umt_wide+%zu];\n\t",
         point, filter_offset(&batch->groups[point / 2]));
    umt_routines_paste(batch->out, "locate_region");
    emit("mov.b32 %%umt_leaf%u, 0;\n\t"
         "@%%umt_miss%u ld.global.u32 %%umt_leaf%u, [%%umt_wide+%zu];\n\t"
         "setp.ne.u32 %%umt_miss%u, %%umt_low, %%umt_word;\n\t",
         leaf, point, leaf, offsetof(struct umt_probe_state, directory), point);
}

/* Sets %umt_unusual if the point's region has no leaf. */
static void emit_flag_store(struct umt_batch *batch, unsigned point, unsigned leaf)
{
    const struct umt_ptx_site_group *group = &batch->groups[point / 2];
    emit("mov.b32 %%umt_low, %%umt_leaf%u;\n\t"
         "setp.eq.and.u32 %%umt_go, %%umt_low, 0, %%umt_miss%u;\n\t"
         "or.pred %%umt_unusual, %%umt_unusual, %%umt_go;\n\t"
         "setp.ne.and.u32 %%umt_go, %%umt_low, 0, %%umt_miss%u;\n\t",
         leaf, point, point);
    emit_locate(batch, point);
    umt_routines_paste(batch->out, "locate_flag");
    emit("@%%umt_go st.global.u32 [%%umt_wide+%zu], %%umt_word;\n\t"
         "@%%umt_go st.global.u8 [%%umt_flag+%d], 1;\n\t",
         filter_offset(group), group->first.kind * UMT_SLOTS * UMT_LEAF_PAGES);
}

static void emit_flag_call(struct umt_batch *batch, unsigned g, int64_t offset)
{
    emit_address(batch, g, offset);
    emit("@%%umt_active%u call " UMT_ROUTINE_PREFIX "flag, (%%umt_view, %%umt_wide, %d);\n\t", g,
         batch->groups[g].first.kind);
}

/* Every warp of a plain sweep comes this way, so the usual case has no call and no branch. */
static void emit_flags(struct umt_batch *batch)
{
    unsigned points[2 * UMT_BATCH_GROUPS], count = list_points(batch, points);
    for (unsigned i = 1; i < count; i++)
        emit_skip_if_same_page(batch, points[i], points[i - 1]);
    for (unsigned first = 0; first < count; first += POINTS_AT_ONCE) {
        unsigned end = UMT_MIN(first + POINTS_AT_ONCE, count);
        for (unsigned i = first; i < end; i++)
            emit_leaf_load(batch, points[i], i - first);
        for (unsigned i = first; i < end; i++)
            emit_flag_store(batch, points[i], i - first);
    }
    emit("@!%%umt_unusual bra $umt_flagged%u;\n\t", batch->number);
    for (unsigned g = 0; g < batch->group_count; g++) {
        const struct umt_ptx_site_group *group = &batch->groups[g];
        emit_flag_call(batch, g, group->lowest);
        if (group->highest != group->lowest)
            emit_flag_call(batch, g, group->highest);
    }
    emit("\n$umt_flagged%u:\n\t", batch->number);
}

/* The sites of a batch take turns by the tick's top bits, so that no warp is held up by them all.
 */
static unsigned turn_bits(const struct umt_batch *batch)
{
    unsigned nearest_log2 = 31 - __builtin_clz(batch->site_count * 4 / 3);
    return UMT_MIN(nearest_log2, batch->in_step ? TURN_BITS_IN_STEP : TURN_BITS_IN_LOOP);
}

/* Leaves the tick in %umt_draw, and sets %umt_go if some site may be sampled. */
static void emit_tick(struct umt_batch *batch)
{
    uint32_t step = TICK_STEP + batch->site_count;
    if (batch->in_step)
        emit("add.u32 %%umt_draw, %%umt_tick, %#x;\n\t", batch->ticks += step + SIDESTEP);
    else
        emit("add.u32 %%umt_tick, %%umt_tick, %#x;\n\tmov.b32 %%umt_draw, %%umt_tick;\n\t", step);
    emit("and.b32 %%umt_word, %%umt_draw, %%umt_mask;\n\t"
         "and.b32 %%umt_word, %%umt_word, %#x;\n\t"
         "setp.eq.u32 %%umt_go, %%umt_word, 0;\n\t",
         UINT32_MAX >> turn_bits(batch));
    if (!batch->in_step)
        umt_routines_paste(batch->out, "vote");
    emit("mov.pred %%umt_sampled, %%umt_go;\n\t");
}

static uint32_t thinning(const struct umt_batch *batch, const struct umt_batched_site *site)
{
    unsigned near = 0;
    for (unsigned i = 0; i < batch->site_count; i++)
        near += batch->sites[i].group == site->group &&
                llabs(batch->sites[i].offset - site->offset) < NEIGHBOUR_BYTES;
    return (near >= 3 ? 2 : near - 1) << UMT_SITE_THINNING_SHIFT;
}

static void emit_tally(struct umt_batch *batch, const struct umt_batched_site *site)
{
    emit_address(batch, site->group, site->offset);
    emit("@%%umt_active%u call " UMT_ROUTINE_PREFIX
         "tally, (%%umt_view, %%umt_word, %%umt_wide, %#x);\n\t",
         site->group, site->word | thinning(batch, site));
}

static void emit_tallies(struct umt_batch *batch)
{
    const char *mask = batch->in_step ? "%umt_other" : "%umt_mask";
    emit("@!%%umt_sampled bra $umt_done%u;\n\t"
         "call (%%umt_wide), " UMT_ROUTINE_PREFIX
         "draw, (%%umt_draw, %%umt_mask, %%umt_exponent);\n\t"
         "mov.b64 {%%umt_draw, %s}, %%umt_wide;\n\t",
         batch->number, mask);
    unsigned bits = turn_bits(batch);
    for (unsigned turn = 0; turn < 1u << bits && turn < batch->site_count; turn++) {
        emit("xor.b32 %%umt_word, %%umt_draw, %#" PRIx64 ";\n\t"
             "and.b32 %%umt_low, %%umt_word, %s;\n\t"
             "setp.ne.u32 %%umt_go, %%umt_low, 0;\n\t"
             "@%%umt_go bra $umt_turned%u_%u;\n\t",
             (uint64_t)turn << (32 - bits), mask, batch->number, turn);
        for (unsigned i = turn; i < batch->site_count; i += 1u << bits)
            emit_tally(batch, &batch->sites[i]);
        emit("\n$umt_turned%u_%u:\n\t", batch->number, turn);
    }
}

void umt_batch_flush(struct umt_batch *batch, const char *position)
{
    for (unsigned g = 0; g < batch->group_count; g++) {
        copy_up_to(batch, batch->groups[g].position);
        save_operands(batch, &batch->groups[g].first, g);
        emit_check(batch, g);
    }
    copy_up_to(batch, position);
    if (!batch->site_count)
        return;
    emit_tick(batch);
    emit("or.pred %%umt_missed, %%umt_missed, %%umt_unusual;\n\t"
         "or.pred %%umt_go, %%umt_sampled, %%umt_missed;\n\t"
         "@!%%umt_go bra $umt_done%u;\n\t"
         "@!%%umt_missed bra $umt_flagged%u;\n\t",
         batch->number, batch->number);
    emit_flags(batch);
    emit_tallies(batch);
    emit("\n$umt_done%u:\n\t", batch->number++);
    batch->group_count = batch->site_count = 0;
}
