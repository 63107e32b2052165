/* configs.c: Table II of the Louvain paper. Each configuration puts whole groups on the host. */
#include "plans/plan.h"
#include "support/numbers.h"

static const struct config {
    const char *name, *host_groups[3];
} configs[] = {
    {"base", {0}},
    {"adv1", {"*"}},
    {"adv2", {"csr"}},
    {"adv3", {"hash"}},
    {"adv4", {"community"}},
    {"adv5", {"other"}},
    {"adv6", {"csr", "community"}},
    {"adv7", {"csr", "other"}},
    {"adv8", {"community", "other"}},
    {"adv9", {"csr", "community", "other"}},
    {"adv10", {"hash", "community", "other"}},
};

const char *umt_config_name(size_t index)
{
    return index < UMT_COUNT(configs) ? configs[index].name : NULL;
}

bool umt_plan_add_config(struct umt_plan *plan, const char *name, struct umt_error *err)
{
    const struct config *config = configs;
    while (strcmp(config->name, name) != 0)
        if (++config == configs + UMT_COUNT(configs))
            return umt_fail(err, "no configuration is called \"%s\"; use base, or adv1 to adv10",
                            name);
    for (size_t i = 0; i < UMT_COUNT(config->host_groups) && config->host_groups[i]; i++)
        umt_vec_push(&plan->rules, (struct umt_rule){.policy = UMT_POLICY_HOST,
                                                     .pattern = umt_strdup(config->host_groups[i]),
                                                     .is_group = true});
    return true;
}
