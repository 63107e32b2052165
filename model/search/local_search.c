#include "model/search/local_search.h"

#include <inttypes.h>
#include <math.h>

#include "model/search/rules.h"
#include "support/text.h"

/* As an object's policy: its hottest ranges on the device, and the rest on the host. */
#define PACKED UMT_POLICY_DEVICE
#define MOST_OBJECTS 12
#define LEAST_GAIN 1.002

static const struct move {
    enum umt_policy policy;
    const char *reason;
} moves[] = {
    {PACKED, NULL},
    {UMT_POLICY_PREFETCH, "fits beside what its kernels use, and one request replaces its faults"},
    {UMT_POLICY_HOST, "moving it costs more than using it over PCIe"},
    {UMT_POLICY_READ_MOSTLY, "never written once in use, so evicting it copies nothing"},
    {UMT_POLICY_NONE, "its faults cost less than any advice"},
    {UMT_POLICY_ACCESSED_BY, "once on the host, it is cheaper to use there than to fetch again"},
};

/* The shares of the budget that the packing may leave for objects that page. */
static const double paging_shares[] = {0, 1.0 / 16, 1.0 / 4, 1.0 / 2, 3.0 / 4};

struct point {
    enum umt_policy *policies; /* by object */
    double paging_share, seconds;
};

static bool is_allowed(const struct umt_candidates *candidates, size_t number,
                       enum umt_policy policy)
{
    const struct umt_trace *trace = candidates->scenario->trace;
    const struct umt_trace_object *object = &trace->objects.items[number];
    if (policy == UMT_POLICY_READ_MOSTLY)
        return !object->written;
    if (policy == UMT_POLICY_PREFETCH)
        return object->used && !object->used_seldom &&
               object->bytes <= candidates->scenario->budget_bytes / trace->sharers;
    return true;
}

static void evaluate(struct umt_candidates *candidates, struct point *point)
{
    const struct umt_trace *trace = candidates->scenario->trace;
    struct umt_plan plan = {0};
    bool *left_out = umt_calloc(trace->objects.count, sizeof *left_out);
    for (size_t i = 0; i < trace->objects.count; i++)
        left_out[i] = point->policies[i] != PACKED;
    double budget = (double)candidates->scenario->budget_bytes / trace->sharers;
    struct umt_packing packing = {budget * (1 - point->paging_share), .left_out = left_out};
    umt_rules_add_packed(&plan, trace, &candidates->knapsack, &packing);
    for (const struct move *move = moves + 1; move < moves + UMT_COUNT(moves); move++)
        for (size_t i = 0; i < trace->objects.count; i++)
            if (point->policies[i] == move->policy && move->policy != UMT_POLICY_NONE)
                umt_rules_add(&plan, move->policy, trace->object_names.names[i],
                              umt_strdup(move->reason));
    free(left_out);
    char *label = umt_format("advice by object, try %" PRIu64, candidates->tried + 1);
    point->seconds = umt_candidates_try(candidates, label, &plan);
    free(label);
}

static struct point copy_point(const struct umt_candidates *candidates, const struct point *point)
{
    size_t count = candidates->scenario->trace->objects.count;
    struct point copy = *point;
    copy.policies = umt_calloc(count, sizeof *copy.policies);
    memcpy(copy.policies, point->policies, count * sizeof *copy.policies);
    return copy;
}

/* Takes over `trial`. */
static bool keep_if_better(struct umt_candidates *candidates, struct point *point,
                           struct point trial)
{
    trial.seconds = INFINITY;
    if (!umt_candidates_exhausted(candidates))
        evaluate(candidates, &trial);
    bool better = trial.seconds * LEAST_GAIN < point->seconds;
    free(better ? point->policies : trial.policies);
    if (better)
        *point = trial;
    return better;
}

/* Tries each policy for the objects of a group, or for one object. */
static bool try_moves(struct umt_candidates *candidates, struct point *point, bool is_group,
                      size_t which)
{
    const struct umt_trace *trace = candidates->scenario->trace;
    bool improved = false;
    for (const struct move *move = moves; move < moves + UMT_COUNT(moves); move++) {
        struct point trial = copy_point(candidates, point);
        bool differs = false;
        for (size_t i = 0; i < trace->objects.count; i++)
            if ((is_group ? trace->objects.items[i].group : i) == which &&
                trial.policies[i] != move->policy && is_allowed(candidates, i, move->policy)) {
                trial.policies[i] = move->policy;
                differs = true;
            }
        if (differs)
            improved |= keep_if_better(candidates, point, trial);
        else
            free(trial.policies);
    }
    return improved;
}

static bool try_paging_shares(struct umt_candidates *candidates, struct point *point)
{
    bool improved = false, packs = false, pages = false;
    for (size_t i = 0; i < candidates->scenario->trace->objects.count; i++) {
        packs |= point->policies[i] == PACKED;
        pages |= point->policies[i] != PACKED && point->policies[i] != UMT_POLICY_HOST;
    }
    for (size_t i = 0; packs && pages && i < UMT_COUNT(paging_shares); i++)
        if (paging_shares[i] != point->paging_share) {
            struct point trial = copy_point(candidates, point);
            trial.paging_share = paging_shares[i];
            improved |= keep_if_better(candidates, point, trial);
        }
    return improved;
}

/* The object with the longest stalls in the best plan so far, of those not yet tried. */
static size_t worst_object(const struct umt_candidates *candidates, bool *tried)
{
    const struct umt_cost *costs = candidates->choices.items[0].prediction.objects;
    size_t count = candidates->scenario->trace->objects.count, worst = count;
    for (size_t i = 0; i < count; i++)
        if (!tried[i] && (worst == count || costs[i].seconds > costs[worst].seconds))
            worst = i;
    tried[worst] = true;
    return worst;
}

static bool improve(struct umt_candidates *candidates, struct point *point)
{
    const struct umt_trace *trace = candidates->scenario->trace;
    bool improved = false, *tried = umt_calloc(trace->objects.count + 1, sizeof *tried);
    for (size_t group = 0; group < UMT_MIN(MOST_OBJECTS, trace->group_names.count); group++)
        improved |= try_moves(candidates, point, true, group);
    improved |= try_paging_shares(candidates, point);
    for (size_t i = 0; i < UMT_MIN(MOST_OBJECTS, trace->objects.count); i++)
        improved |= try_moves(candidates, point, false, worst_object(candidates, tried));
    free(tried);
    return improved;
}

/* One policy for all objects that may have it, and another for the rest. */
static struct point start_from(struct umt_candidates *candidates, enum umt_policy policy,
                               enum umt_policy otherwise)
{
    size_t count = candidates->scenario->trace->objects.count;
    struct point point = {.policies = umt_calloc(count, sizeof *point.policies)};
    for (size_t i = 0; i < count; i++)
        point.policies[i] = is_allowed(candidates, i, policy) ? policy : otherwise;
    evaluate(candidates, &point);
    return point;
}

static int fastest_first(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return (a->seconds > b->seconds) - (a->seconds < b->seconds);
}

void umt_local_search(struct umt_candidates *candidates)
{
    if (umt_candidates_exhausted(candidates) || !candidates->choices.count)
        return;
    struct point starts[4];
    starts[0] = start_from(candidates, PACKED, PACKED);
    starts[1] = start_from(candidates, UMT_POLICY_PREFETCH, UMT_POLICY_HOST);
    starts[2] = start_from(candidates, UMT_POLICY_READ_MOSTLY, UMT_POLICY_NONE);
    starts[3] = start_from(candidates, UMT_POLICY_NONE, UMT_POLICY_NONE);
    qsort(starts, UMT_COUNT(starts), sizeof *starts, fastest_first);
    for (size_t i = 0; i < UMT_COUNT(starts); i++) {
        while (!umt_candidates_exhausted(candidates) && improve(candidates, &starts[i]))
            continue;
        free(starts[i].policies);
    }
}
