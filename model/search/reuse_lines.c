#include "model/search/reuse_lines.h"

#include <math.h>

#include "model/replay/pcie.h"
#include "support/text.h"

/* Each of their lines is tried for every kernel, so only the largest get one. */
#define MOST_UNSEEN_OBJECTS 32
/* A kernel's objects share a line if their figures differ by less than this share plus this. */
#define ALIKE_SHARE 0.1
#define ALIKE_CROSSINGS 0.02
/* A longer mangled name keeps so much of its two ends, if those tell it from all others. */
#define NAME_HEAD 64
#define NAME_TAIL 24

/* One kernel's launches, with one object on the host. */
struct pairing {
    uint32_t object, kernel;
    double lost_seconds, given_bytes, crossings;
    /* Of the launch in hand. */
    bool is_open;
    struct umt_pcie_load load;
    double range_bytes, touched_allocation_bytes;
};

struct pairings {
    const struct umt_scenario *scenario;
    UMT_VEC(struct pairing) all;
    struct umt_map places; /* by object and kernel: in `all`, plus 1 */
    UMT_VEC(size_t) open;
    bool *is_given; /* by object: some launch's parameters point to it */
};

/* NULL if no plan can place the allocation. It lasts until the next call. */
static struct pairing *pairing_of(struct pairings *pairings, uint32_t number, uint32_t kernel)
{
    const struct umt_trace_allocation *allocation =
        &pairings->scenario->trace->allocations.items[number];
    if (!umt_is_movable(allocation, pairings->scenario->backend))
        return NULL;
    uint64_t *place = umt_map_at(&pairings->places, (uint64_t)allocation->object << 32 | kernel);
    if (!*place) {
        umt_vec_push(&pairings->all,
                     (struct pairing){.object = allocation->object, .kernel = kernel});
        *place = pairings->all.count;
    }
    struct pairing *pairing = &pairings->all.items[*place - 1];
    if (!pairing->is_open)
        umt_vec_push(&pairings->open, *place - 1);
    pairing->is_open = true;
    return pairing;
}

/* Takes the uses of one allocation, from `first` on, and returns the use after them. */
static const struct umt_block_use *add_uses(struct pairings *pairings,
                                            const struct umt_trace_op *op,
                                            const struct umt_block_use *first)
{
    const struct umt_scenario *scenario = pairings->scenario;
    const struct umt_block_use *end = first,
                               *limit = scenario->trace->uses.items + op->first_use + op->use_count;
    struct umt_spread spread = {0};
    for (; end < limit && end->visit.allocation == first->visit.allocation; end++)
        umt_spread_add(&spread, end);
    struct pairing *pairing = pairing_of(pairings, first->visit.allocation, op->subject);
    if (!pairing)
        return end;
    pairing->touched_allocation_bytes +=
        (double)scenario->trace->allocations.items[first->visit.allocation].bytes;
    for (const struct umt_block_use *use = first; use < end; use++)
        umt_pcie_load_add(&pairing->load, umt_pcie_load_of(scenario->machine, use, spread), 1);
    return end;
}

static void add_launch(struct pairings *pairings, const struct umt_trace_op *op)
{
    const struct umt_trace *trace = pairings->scenario->trace;
    umt_each_range (range, trace, op) {
        struct pairing *pairing = pairing_of(pairings, range->allocation, op->subject);
        if (pairing) {
            pairing->range_bytes += (double)range->bytes;
            pairings->is_given[pairing->object] = true;
        }
    }
    const struct umt_block_use *first = trace->uses.items + op->first_use;
    for (const struct umt_block_use *use = first; use < first + op->use_count;)
        use = add_uses(pairings, op, use);
    double base = umt_base_seconds(pairings->scenario->machine, trace, op);
    umt_vec_each (place, &pairings->open) {
        struct pairing *pairing = &pairings->all.items[*place];
        /* What no parameter shows, the policy can only guess to be used whole. */
        double bytes =
            pairing->range_bytes ? pairing->range_bytes : pairing->touched_allocation_bytes;
        *pairing = (struct pairing){pairing->object, pairing->kernel,
                                    pairing->lost_seconds +
                                        umt_overlap(base, umt_pcie_seconds(pairing->load)) - base,
                                    .given_bytes = pairing->given_bytes + bytes};
    }
    pairings->open.count = 0;
}

/* At most three digits, which a plan's text keeps exactly. */
static double rounded(double crossings)
{
    double scale = crossings < 1 ? 1000 : crossings < 10 ? 100 : crossings < 100 ? 10 : 1;
    return round(fmin(crossings, UMT_MOST_CROSSINGS) * scale) / scale;
}

static int by_kernel(const void *left, const void *right)
{
    const struct pairing *a = left, *b = right;
    if (a->kernel != b->kernel)
        return a->kernel < b->kernel ? -1 : 1;
    if (a->crossings != b->crossings)
        return a->crossings < b->crossings ? -1 : 1;
    return (a->object > b->object) - (a->object < b->object);
}

/* NULL if it is too short to have a middle. */
static char *ends_of(const char *name)
{
    size_t length = strlen(name);
    if (length < NAME_HEAD + NAME_TAIL)
        return NULL;
    char *head = umt_format("%.*s", NAME_HEAD, name), *first = umt_pattern_literal(head);
    char *last = umt_pattern_literal(name + length - NAME_TAIL);
    char *pattern = umt_format("%s*%s", first, last);
    free(last);
    free(first);
    free(head);
    return pattern;
}

/* By kernel, a pattern that matches it alone. */
static char **kernel_patterns(const struct umt_names *kernels)
{
    char **patterns = umt_calloc(kernels->count, sizeof *patterns);
    struct umt_names ends = {0};
    struct umt_map counts = {0};
    for (size_t i = 0; i < kernels->count; i++)
        if ((patterns[i] = ends_of(kernels->names[i])))
            ++*umt_map_at(&counts, umt_names_intern(&ends, patterns[i]));
    for (size_t i = 0; i < kernels->count; i++)
        if (!patterns[i] || *umt_map_at(&counts, umt_names_intern(&ends, patterns[i])) > 1) {
            free(patterns[i]);
            patterns[i] = umt_pattern_literal(kernels->names[i]);
        }
    umt_map_free(&counts);
    umt_names_free(&ends);
    return patterns;
}

/* Of one kernel's pairings, in ascending order: where the longest run of like ones begins and ends.
 */
static void find_usual(const struct pairing *all, size_t count, size_t *begin, size_t *end)
{
    *begin = *end = 0;
    for (size_t first = 0, last = 0; last < count; last++) {
        while (all[last].crossings > (1 + ALIKE_SHARE) * all[first].crossings + ALIKE_CROSSINGS)
            first++;
        if (last + 1 - first > *end - *begin) {
            *begin = first;
            *end = last + 1;
        }
    }
}

/* One line in `general` stands for the kernel's usual objects, if there are several. It
 * would also match what no parameter shows, so such objects must have been cleared. */
static void write_kernel(struct umt_plan *plan, struct umt_plan *general,
                         const struct pairings *pairings, const struct pairing *all, size_t count,
                         const char *kernel)
{
    size_t begin = 0, end = 0;
    if (!pairings->scenario->trace->has_untraced)
        find_usual(all, count, &begin, &end);
    if (end - begin > 1)
        umt_plan_add_reuse(general, (struct umt_reuse_line){umt_strdup("*"), umt_strdup(kernel),
                                                            all[(begin + end) / 2].crossings});
    for (size_t i = 0; i < count; i++) {
        const char *name = pairings->scenario->trace->object_names.names[all[i].object];
        if (i < begin || i >= end || end - begin == 1 || !pairings->is_given[all[i].object])
            umt_plan_add_reuse(plan, (struct umt_reuse_line){umt_pattern_literal(name),
                                                             umt_strdup(kernel), all[i].crossings});
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct umt_trace_object *a = *(struct umt_trace_object *const *)left;
    const struct umt_trace_object *b = *(struct umt_trace_object *const *)right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a > b) - (a < b);
}

/* The policy suspects every kernel of using an object that no parameter shows. These lines follow
 * those of its real users, and clear the others. */
static void clear_unseen(struct umt_plan *plan, const struct pairings *pairings)
{
    const struct umt_trace *trace = pairings->scenario->trace;
    UMT_VEC(struct umt_trace_object *) unseen = {0};
    for (size_t i = 0; i < trace->objects.count; i++)
        if (!pairings->is_given[i] && trace->objects.items[i].bytes > UMT_LARGEST_SHARED_BYTES)
            umt_vec_push(&unseen, &trace->objects.items[i]);
    umt_vec_sort(&unseen, largest_first);
    for (size_t i = 0; i < UMT_MIN(unseen.count, MOST_UNSEEN_OBJECTS); i++) {
        const char *name = trace->object_names.names[unseen.items[i] - trace->objects.items];
        umt_plan_add_reuse(plan,
                           (struct umt_reuse_line){umt_pattern_literal(name), umt_strdup("*"), 0});
    }
    umt_vec_free(&unseen);
}

void umt_reuse_lines_add(struct umt_plan *plan, const struct umt_scenario *scenario)
{
    const struct umt_trace *trace = scenario->trace;
    struct pairings pairings = {scenario,
                                .is_given = umt_calloc(trace->objects.count, sizeof(bool))};
    /* An untraced kernel's traffic is a guess, which the policy's own timing does better. A graph
     * has no name for a line to give. */
    umt_vec_each (op, &trace->ops)
        if (op->kind == UMT_OP_LAUNCH && !op->untraced && !op->in_graph)
            add_launch(&pairings, op);
    umt_vec_each (pairing, &pairings.all)
        pairing->crossings =
            rounded(pairing->lost_seconds * scenario->machine->read_bytes / pairing->given_bytes);
    umt_vec_sort(&pairings.all, by_kernel);
    char **kernels = kernel_patterns(&trace->kernel_names);
    struct umt_plan general = {0};
    const struct pairing *all = pairings.all.items;
    for (size_t first = 0, end = 1; end <= pairings.all.count; end++)
        if (end == pairings.all.count || all[end].kernel != all[first].kernel) {
            write_kernel(plan, &general, &pairings, all + first, end - first,
                         kernels[all[first].kernel]);
            first = end;
        }
    if (!trace->has_untraced)
        clear_unseen(plan, &pairings);
    umt_plan_append(plan, &general);
    umt_plan_free(&general);
    for (size_t i = 0; i < trace->kernel_names.count; i++)
        free(kernels[i]);
    free(kernels);
    umt_vec_free(&pairings.all);
    umt_vec_free(&pairings.open);
    umt_map_free(&pairings.places);
    free(pairings.is_given);
}
