#include "ptxrewrite/batch.h"

#include <inttypes.h>

#include "ptxrewrite/probe_state.h"
#include "ptxrewrite/routines.h"
#include "support/numbers.h"

#define TICK_STEP 0x6a09f000u /* the square root of 2; see routines.ptx */

#define emit(...) umt_text_printf(batch->out, __VA_ARGS__)

void umt_batch_prologue(struct umt_batch *batch, bool calls_functions)
{
    emit("\n\t.reg .b64 %%umt_address<%d>;\n\t.reg .pred %%umt_active<%d>;\n"
         "\t.reg .b32 %%umt_memo<%d>;\n",
         UMT_BATCH_GROUPS, UMT_BATCH_GROUPS, UMT_ACCESS_KINDS * UMT_LOOP_MEMOS);
    umt_routines_paste(batch->out, "registers");
    umt_routines_paste(batch->out, batch->in_kernel ? "kernel_prologue" : "function_prologue");
    if (batch->in_kernel && calls_functions)
        umt_routines_paste(batch->out, "publish_arguments");
    umt_batch_enter_loop(batch); /* for loops that are entered by a jump */
    umt_batch_leave_loop(batch);
}

void umt_batch_enter_loop(struct umt_batch *batch)
{
    for (unsigned i = 0; i < UMT_ACCESS_KINDS * UMT_LOOP_MEMOS; i++)
        emit("mov.b32 %%umt_memo%u, 0;%s", i, (i + 1) % UMT_LOOP_MEMOS ? " " : "\n\t");
    batch->memos_left = UMT_LOOP_MEMOS;
}

void umt_batch_leave_loop(struct umt_batch *batch)
{
    batch->memos_left = 0;
}

static bool is_conditional(const struct umt_site *site)
{
    return site->generic || site->guard.length || site->unless.length || site->unless_zero.length;
}

static bool can_join(const struct umt_site_group *group, const struct umt_site *site)
{
    const struct umt_site *first = &group->first;
    int64_t offset = site->offset - first->offset;
    int64_t span = UMT_MAX(group->highest, offset) - UMT_MIN(group->lowest, offset);
    return group->open && span <= (int64_t)UMT_PAGE_BYTES && site->kind == first->kind &&
           site->generic == first->generic && umt_token_same(&site->base, &first->base) &&
           umt_token_same(&site->guard, &first->guard) &&
           site->guard_negated == first->guard_negated &&
           umt_token_same(&site->unless, &first->unless) &&
           umt_token_same(&site->unless_zero, &first->unless_zero);
}

/* Copies the address and the condition, since the access itself may overwrite them. */
static void save_operands(struct umt_batch *batch, const struct umt_site *site, unsigned g)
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
    if (site->guard.length)
        emit("and.pred %%umt_active%u, %%umt_active%u, %s%.*s;\n\t", g, g,
             site->guard_negated ? "!" : "", UMT_SPELL(&site->guard));
}

static void open_group(struct umt_batch *batch, const struct umt_site *site)
{
    /* A memo says that a page has its flag of one kind, which stays true wherever it is used. */
    int memo = batch->memos_left ? (int)(site->kind * UMT_LOOP_MEMOS + --batch->memos_left) : -1;
    save_operands(batch, site, batch->group_count);
    batch->groups[batch->group_count++] =
        (struct umt_site_group){.first = *site, .open = true, .memo = memo};
}

void umt_batch_add(struct umt_batch *batch, const struct umt_site *site)
{
    unsigned g = 0;
    while (g < batch->group_count && !can_join(&batch->groups[g], site))
        g++;
    if (g == UMT_BATCH_GROUPS || batch->site_count == UMT_BATCH_SITES) {
        umt_batch_flush(batch);
        g = 0;
    }
    if (g == batch->group_count)
        open_group(batch, site);
    struct umt_site_group *group = &batch->groups[g];
    int64_t offset = site->offset - group->first.offset;
    group->lowest = UMT_MIN(group->lowest, offset);
    group->highest = UMT_MAX(group->highest, offset);
    batch->sites[batch->site_count++] = (struct umt_batched_site){g, site->bytes, offset};
}

void umt_batch_forget(struct umt_batch *batch, const struct umt_token *name)
{
    for (unsigned g = 0; g < batch->group_count; g++) {
        const struct umt_site *site = &batch->groups[g].first;
        if (!name || umt_token_same(name, &site->base) || umt_token_same(name, &site->guard) ||
            umt_token_same(name, &site->unless) || umt_token_same(name, &site->unless_zero))
            batch->groups[g].open = false;
    }
}

/* A point is an address whose page must have its flag: an end of a group. */
struct point {
    unsigned group;
    int64_t offset;
    bool is_upper;
};

static unsigned list_points(const struct umt_batch *batch, struct point *points)
{
    unsigned count = 0;
    for (unsigned g = 0; g < batch->group_count; g++) {
        const struct umt_site_group *group = &batch->groups[g];
        points[count++] = (struct point){g, group->lowest, false};
        if (group->highest != group->lowest)
            points[count++] = (struct point){g, group->highest, true};
    }
    return count;
}

/* Sets page i, and whether its flag needs a look. */
static void emit_page(struct umt_batch *batch, const struct point *point, unsigned i)
{
    unsigned g = point->group;
    emit("\tadd.s64 %%umt_wide, %%umt_address%u, %" PRId64 ";\n"
         "\tshr.u64 %%umt_wide, %%umt_wide, %d;\n"
         "\tcvt.u32.u64 %%umt_page%u, %%umt_wide;\n",
         g, point->offset, UMT_PAGE_SHIFT, i);
    if (point->is_upper)
        emit("\tsetp.ne.and.u32 %%umt_look%u, %%umt_page%u, %%umt_page%u, %%umt_active%u;\n", i, i,
             i - 1, g);
    else if (batch->groups[g].memo >= 0)
        emit("\tsetp.ne.and.u32 %%umt_look%u, %%umt_page%u, %%umt_memo%d, %%umt_active%u;\n"
             "\t@%%umt_active%u mov.b32 %%umt_memo%d, %%umt_page%u;\n",
             i, i, batch->groups[g].memo, g, g, batch->groups[g].memo, i);
    else
        emit("\tmov.pred %%umt_look%u, %%umt_active%u;\n", i, g);
}

/* A branch pays only where no point is sure to need a look. */
static void emit_shortcut(struct umt_batch *batch, unsigned point_count)
{
    for (unsigned g = 0; g < batch->group_count; g++)
        if (batch->groups[g].memo < 0 && !is_conditional(&batch->groups[g].first))
            return;
    emit("\tmov.pred %%umt_go, %%umt_look0;\n");
    for (unsigned i = 1; i < point_count; i++)
        emit("\tor.pred %%umt_go, %%umt_go, %%umt_look%u;\n", i);
    emit("\t@!%%umt_go bra $umt_flagged%u;\n", batch->number);
}

/* A load that is not needed leaves a value that asks for nothing. */
static void emit_flag_load(struct umt_batch *batch, enum umt_access_kind kind, unsigned i)
{
    emit("\tshr.u32 %%umt_word, %%umt_page%u, %d;\n"
         "\tmad.wide.u32 %%umt_wide, %%umt_word, 4, %%umt_state;\n"
         "\tld.global.ca.u32 %%umt_leaf, [%%umt_wide+%zu];\n",
         i, UMT_LEAF_PAGE_BITS, offsetof(struct umt_probe_state, directory));
    emit("\tmul.lo.u32 %%umt_word, %%umt_page%u, %d;\n"
         "\tlop3.b32 %%umt_word, %%umt_word, %d, %%umt_flags_offset, 0xea;\n" /* a & b | c */
         "\tcvt.u64.u32 %%umt_wide, %%umt_word;\n"
         "\tmad.wide.u32 %%umt_flag%u, %%umt_leaf, %d, %%umt_wide;\n",
         i, UMT_FLAG_SCATTER, UMT_LEAF_PAGES - 1, i, UMT_LEAF_ALIGNMENT);
    emit("\tsetp.eq.and.u32 %%umt_go, %%umt_leaf, 0, %%umt_look%u;\n"
         "\tor.pred %%umt_stray, %%umt_stray, %%umt_go;\n"
         "\tsetp.ne.and.u32 %%umt_go, %%umt_leaf, 0, %%umt_look%u;\n"
         "\tmov.b32 %%umt_seen%u, 1;\n"
         "\t@%%umt_go ld.global.ca.u8 %%umt_seen%u, [%%umt_flag%u+%d];\n",
         i, i, i, i, i, kind * UMT_LEAF_PAGES);
}

static void emit_flags(struct umt_batch *batch)
{
    struct point points[2 * UMT_BATCH_GROUPS];
    enum umt_access_kind kinds[2 * UMT_BATCH_GROUPS];
    unsigned count = list_points(batch, points);
    emit("\t.reg .b32 %%umt_page<%u>, %%umt_seen<%u>;\n\t.reg .b64 %%umt_flag<%u>;\n"
         "\t.reg .pred %%umt_look<%u>;\n",
         count, count, count, count);
    for (unsigned i = 0; i < count; i++) {
        kinds[i] = batch->groups[points[i].group].first.kind;
        emit_page(batch, &points[i], i);
    }
    emit_shortcut(batch, count);
    emit("\tmov.pred %%umt_stray, 0;\n");
    for (unsigned i = 0; i < count; i++)
        emit_flag_load(batch, kinds[i], i);
    for (unsigned i = 0; i < count; i++)
        emit("\tsetp.eq.u32 %%umt_go, %%umt_seen%u, 0;\n"
             "\t@%%umt_go st.global.u8 [%%umt_flag%u+%d], 1;\n",
             i, i, kinds[i] * UMT_LEAF_PAGES);
    emit("\t@!%%umt_stray bra $umt_flagged%u;\n", batch->number);
    for (unsigned i = 0; i < count; i++)
        emit("\t@%%umt_active%u call " UMT_ROUTINE_PREFIX
             "flag_stray, (%%umt_state, %%umt_flags_offset, %%umt_page%u, %d);\n",
             points[i].group, i, kinds[i]);
    emit("$umt_flagged%u:\n", batch->number);
}

static void emit_tallies(struct umt_batch *batch)
{
    emit("add.u32 %%umt_tick, %%umt_tick, %#x;\n\t", TICK_STEP + batch->site_count);
    umt_routines_paste(batch->out, "vote");
    emit("@!%%umt_go bra $umt_done%u;\n\t", batch->number);
    umt_routines_paste(batch->out, "draw");
    for (unsigned i = 0; i < batch->site_count; i++) {
        const struct umt_batched_site *site = &batch->sites[i];
        emit("add.s64 %%umt_wide, %%umt_address%u, %" PRId64 ";\n"
             "\t@%%umt_active%u call " UMT_ROUTINE_PREFIX
             "tally, (%%umt_state, %%umt_draw, %%umt_wide, %u);\n\t",
             site->group, site->offset, site->group,
             site->bytes << 8 | batch->groups[site->group].first.kind);
    }
}

void umt_batch_flush(struct umt_batch *batch)
{
    if (!batch->site_count)
        return;
    if (!batch->in_kernel)
        emit("setp.eq.u64 %%umt_go, %%umt_state, 0;\n\t@%%umt_go bra $umt_done%u;\n\t",
             batch->number);
    emit("{\n");
    emit_flags(batch);
    emit("\t}\n\t");
    emit_tallies(batch);
    emit("\n$umt_done%u:\n\t", batch->number++);
    batch->group_count = batch->site_count = 0;
}
