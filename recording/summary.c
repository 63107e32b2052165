#include "recording/summary.h"

#include "support/numbers.h"

bool umt_run_imported(const struct umt_run *run)
{
    return run->probes != UMT_PROBES_OFF && !*run->backend;
}

const char *umt_memory_kind_name(enum umt_memory_kind kind)
{
    static const char *const names[] = {"device", "managed", "host", "mapped", "variable", "part"};
    return names[kind];
}

enum umt_stat umt_stats_known(const struct umt_run *run)
{
    return run->faults ? UMT_STATS : UMT_STAT_FAULTS;
}

const char *umt_stat_name(enum umt_stat stat)
{
#define AS_NAME(id, name) #name,
    static const char *const names[] = {UMT_ACCESS_STATS(AS_NAME) UMT_PAGING_STATS(AS_NAME)};
    return names[stat];
}

void umt_stats_add(struct umt_stats *sum, const struct umt_stats *more)
{
    for (int stat = 0; stat < UMT_STATS; stat++)
        sum->of[stat] += more->of[stat];
}

struct rank {
    uint64_t keys[4];
    size_t index;
};

static struct rank rank_of(const struct umt_summary *summary, enum umt_view view, size_t index)
{
    if (view == UMT_BY_KERNEL) {
        const struct umt_kernel_total *kernel = &summary->kernels.items[index];
        const uint64_t *stats = kernel->stats.of;
        uint64_t nanoseconds = (uint64_t)UMT_MIN(kernel->seconds * 1e9, 0x1p63);
        return (struct rank){{stats[UMT_STAT_FAULTS], stats[UMT_STAT_H2D_BYTES], nanoseconds,
                              stats[UMT_STAT_ACCESSES]},
                             index};
    }
    const struct umt_usage *usage =
        view == UMT_BY_GROUP ? &summary->groups.items[index] : &summary->objects.items[index].usage;
    const uint64_t *stats = usage->stats.of;
    return (struct rank){{stats[UMT_STAT_FAULTS], stats[UMT_STAT_H2D_BYTES],
                          stats[UMT_STAT_ACCESSES], usage->bytes.peak},
                         index};
}

static int compare_ranks(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    for (size_t i = 0; i < UMT_COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return umt_falling(a->keys[i], b->keys[i]);
    return umt_falling(b->index, a->index);
}

size_t *umt_summary_ranking(const struct umt_summary *summary, enum umt_view view, size_t *count)
{
    const size_t counts[] = {summary->objects.count, summary->groups.count, summary->kernels.count};
    *count = counts[view];
    struct rank *ranks = umt_calloc(*count, sizeof *ranks);
    size_t *order = umt_calloc(*count, sizeof *order);
    for (size_t i = 0; i < *count; i++)
        ranks[i] = rank_of(summary, view, i);
    qsort(ranks, *count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < *count; i++)
        order[i] = ranks[i].index;
    free(ranks);
    return order;
}

void umt_summary_free(struct umt_summary *summary)
{
    umt_vec_free(&summary->processes);
    umt_vec_free(&summary->objects);
    umt_vec_free(&summary->groups);
    umt_vec_free(&summary->kernels);
    umt_vec_free(&summary->uses);
    umt_vec_free(&summary->lines);
    struct umt_names *tables[] = {
        &summary->phases,       &summary->notes,      &summary->object_names, &summary->group_names,
        &summary->kernel_names, &summary->line_names, &summary->strings};
    for (size_t i = 0; i < UMT_COUNT(tables); i++)
        umt_names_free(tables[i]);
    umt_map_free(&summary->use_numbers);
}
