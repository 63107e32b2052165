/* print.c: write a plan so that people can read it, and parse.c reads it back the same. */
#include <inttypes.h>

#include "plans/lines.h"
#include "plans/plan.h"
#include "support/numbers.h"
#include "support/size.h"

enum { FIGURE_COLUMN = 44, REASON_COLUMN = 76 };

/* Exact, in the largest unit that keeps it so. */
static int print_size(const char *before, uint64_t bytes, FILE *out)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; bytes && bytes % UMT_KIB == 0 && unit + 1 < UMT_COUNT(units); unit++)
        bytes /= UMT_KIB;
    return fprintf(out, "%s%" PRIu64 "%s", before, bytes, units[unit]);
}

/* Up to six decimals, in any locale. */
static int print_decimal(const char *before, double value, FILE *out)
{
    uint64_t millionths = (uint64_t)(value * 1e6 + 0.5);
    int columns = fprintf(out, "%s%" PRIu64, before, millionths / 1000000), decimals = 6;
    uint64_t fraction = millionths % 1000000;
    for (; fraction && fraction % 10 == 0; decimals--)
        fraction /= 10;
    if (fraction)
        columns += fprintf(out, ".%0*" PRIu64, decimals, fraction);
    return columns;
}

/* Six decimals of a percent tell the blocks of 100 TiB apart. */
static int print_share(const char *before, double share, FILE *out)
{
    int columns = print_decimal(before, 100 * UMT_MIN(share, 1), out);
    return columns + fprintf(out, "%%");
}

int umt_rule_print(const struct umt_rule *rule, FILE *out)
{
    bool looks_like_group = !strncmp(rule->pattern, UMT_GROUP_PREFIX, strlen(UMT_GROUP_PREFIX));
    int columns = fprintf(out, "%s %s", umt_policy_name(rule->policy),
                          rule->is_group ? UMT_GROUP_PREFIX : "");
    columns += umt_word_print(rule->pattern, looks_like_group, out);
    if (rule->nth)
        columns += fprintf(out, " nth %" PRIu64, rule->nth);
    if (rule->unit == UMT_RANGE_SHARE) {
        columns += print_share(" range ", rule->begin, out);
        columns += print_share("..", rule->end, out);
    } else if (rule->unit == UMT_RANGE_BYTES) {
        columns += print_size(" range ", (uint64_t)rule->begin, out);
        columns += print_size("..", (uint64_t)rule->end, out);
    }
    return columns;
}

static int pad(int column, int target, FILE *out)
{
    return column + fprintf(out, "%*s", UMT_MAX(target - column, 0), "");
}

static void print_rule_line(const struct umt_rule *rule, FILE *out)
{
    int column = umt_rule_print(rule, out);
    if (rule->live_bytes || rule->first_bytes)
        column = pad(column, FIGURE_COLUMN, out);
    if (rule->live_bytes)
        column += print_size(" live ", rule->live_bytes, out);
    if (rule->first_bytes)
        column += print_size(" first ", rule->first_bytes, out);
    if (rule->reason) {
        pad(column, REASON_COLUMN, out);
        fputs(" # ", out);
        for (const char *at = rule->reason; *at; at++)
            fputc((unsigned char)*at < ' ' ? ' ' : *at, out);
    }
    fputc('\n', out);
}

static void print_figure(const char *key, uint64_t bytes, FILE *out)
{
    if (!bytes)
        return;
    print_size(key, bytes, out);
    if (bytes > UMT_MIB && bytes % UMT_MIB)
        fprintf(out, " # %s", umt_size_label(bytes).text);
    fputc('\n', out);
}

/* `value` may be NULL. A blank line opens each list. */
static void print_entry(const char *key, bool is_first, const char *pattern, const char *value,
                        FILE *out)
{
    fprintf(out, "%s%s ", is_first ? "\n" : "", key);
    umt_word_print(pattern, false, out);
    if (value) {
        fputc(' ', out);
        umt_word_print(value, false, out);
    }
    fputc('\n', out);
}

static void print_reuses(const struct umt_plan *plan, FILE *out)
{
    if (plan->reuses.count)
        fputs("\n# What a kernel loses with an object on the host, in copies of that object.\n",
              out);
    umt_vec_each (line, &plan->reuses) {
        fputs("reuse ", out);
        umt_word_print(line->pattern, false, out);
        fputc(' ', out);
        umt_word_print(line->kernel, false, out);
        print_decimal(" ", line->crossings, out);
        fputc('\n', out);
    }
}

void umt_plan_print(const struct umt_plan *plan, FILE *out)
{
    fprintf(out, "umtune-plan %d\n", UMT_PLAN_FORMAT);
    if (plan->backend)
        fprintf(out, "backend %s\n", umt_backend_name(plan->backend));
    if (plan->command)
        print_entry("command", false, plan->command, NULL, out);
    print_figure("budget ", plan->budget_bytes, out);
    print_figure("peak ", plan->peak_bytes, out);
    print_figure("set-aside ", plan->device_bytes, out);
    if (plan->rules.count)
        fputs("\n# The first rule that matches wins. Device rules stand hottest first.\n", out);
    umt_vec_each (rule, &plan->rules)
        print_rule_line(rule, out);
    umt_vec_each (pair, &plan->groups)
        print_entry("group", pair == plan->groups.items, pair->pattern, pair->value, out);
    umt_vec_each (pattern, &plan->wrappers)
        print_entry("wrapper", pattern == plan->wrappers.items, *pattern, NULL, out);
    umt_vec_each (pattern, &plan->exported)
        print_entry("exported", pattern == plan->exported.items, *pattern, NULL, out);
    umt_vec_each (pair, &plan->uses)
        print_entry("uses", pair == plan->uses.items, pair->pattern, pair->value, out);
    print_reuses(plan, out);
}
