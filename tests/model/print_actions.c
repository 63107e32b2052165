/* print_actions RECORDING PLAN: the advice and prefetches that the model takes from the policy, in
 * the words of the fake driver's log. The plan gives the back end and the budget. */
#include <inttypes.h>

#include "model/replay/policy_feed.h"

static void print_action(const struct umt_action *action)
{
    static const char *const words[][2] = {
        [UMT_ADVICE_PREFER_HOST] = {"advise", "preferred host"},
        [UMT_ADVICE_PREFER_GPU] = {"advise", "preferred gpu0"},
        [UMT_ADVICE_ACCESSED_BY_GPU] = {"advise", "accessed-by gpu0"},
        [UMT_ADVICE_READ_MOSTLY] = {"advise", "read-mostly"},
        [UMT_ADVICE_PREFETCH] = {"prefetch", "gpu0"},
    };
    const struct umt_advice *advice = &action->advice;
    if (action->type == UMT_DO_ADVISE)
        printf("%s #%" PRIu64 "+%" PRIu64 " %" PRIu64 " %s\n", words[advice->kind][0],
               advice->address + 1, advice->offset, advice->bytes, words[advice->kind][1]);
    else if (action->type == UMT_DO_MOVE)
        printf("prefetch #%" PRIu64 "+%" PRIu64 " %" PRIu64 " %s\n", action->address + 1,
               action->offset, action->bytes, action->on_device ? "gpu0" : "host");
}

int main(int argc, char **argv)
{
    struct umt_plan plan = {0};
    struct umt_machine machine;
    struct umt_trace *trace =
        argc == 3 ? umt_trace_load((const char *[]){argv[1]}, 1, NULL, NULL) : NULL;
    bool ok = trace && umt_plan_read(&plan, argv[2], NULL) &&
              umt_machine_load(&machine, "pcie5", trace, NULL);
    if (ok) {
        struct umt_scenario scenario = {trace, &machine, plan.backend,
                                        .budget_bytes = plan.budget_bytes};
        struct umt_policy_feed feed;
        umt_feed_open(&feed, &scenario, &plan, plan.budget_bytes);
        umt_vec_each (op, &trace->ops) {
            umt_feed_op(&feed, op);
            umt_vec_each (action, &feed.actions)
                print_action(action);
        }
        umt_feed_close(&feed);
    }
    umt_plan_free(&plan);
    umt_trace_free(trace);
    return !ok;
}
