#include "plans/settings.h"

#include <inttypes.h>

#include "plans/ranks.h"
#include "support/numbers.h"

/* Empty and 0 are left out of the environment, so a nested call inherits nothing by mistake. */
#define UMT_PATH_SETTINGS(X)   \
    X(output, "UMTUNE_OUTPUT") \
    X(plan, "UMTUNE_PLAN")

#define UMT_NUMBER_SETTINGS(X)                       \
    X(budget_bytes, "UMTUNE_BUDGET")                 \
    X(host_budget_bytes, "UMTUNE_HOST_BUDGET")       \
    X(reported_memory_bytes, "UMTUNE_REPORT_MEMORY") \
    X(probes, "UMTUNE_PROBES")                       \
    X(exact, "UMTUNE_EXACT")                         \
    X(every_launch, "UMTUNE_EVERY_LAUNCH")           \
    X(skip, "UMTUNE_SKIP")                           \
    X(faults, "UMTUNE_FAULTS")                       \
    X(untimed, "UMTUNE_UNTIMED")                     \
    X(ballast, "UMTUNE_BALLAST")                     \
    X(dry_run, "UMTUNE_DRY_RUN")                     \
    X(ranks_per_gpu, "UMTUNE_RANKS_PER_GPU")         \
    X(stop_launches, "UMTUNE_STOP_LAUNCHES")         \
    X(stop_gpu_ns, "UMTUNE_STOP_GPU_NS")

static const char backend_variable[] = "UMTUNE_BACKEND";

static void export_text(const char *variable, const char *text)
{
    if (text && *text)
        setenv(variable, text, 1);
    else
        unsetenv(variable);
}

static void export_number(const char *variable, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, number);
    export_text(variable, number ? text : NULL);
}

static const char *import_text(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

static uint64_t import_number(const char *variable)
{
    const char *text = import_text(variable);
    return text ? strtoull(text, NULL, 10) : 0;
}

void umt_settings_export(const struct umt_settings *settings)
{
#define EXPORT_PATH(field, variable) export_text(variable, settings->field);
#define EXPORT_NUMBER(field, variable) export_number(variable, settings->field);
    UMT_PATH_SETTINGS(EXPORT_PATH)
    UMT_NUMBER_SETTINGS(EXPORT_NUMBER)
    export_text(backend_variable, umt_backend_name(settings->backend));
}

void umt_settings_import(struct umt_settings *settings)
{
    *settings = (struct umt_settings){.rank = umt_ranks_find().rank};
#define IMPORT_PATH(field, variable) settings->field = import_text(variable);
#define IMPORT_NUMBER(field, variable) settings->field = import_number(variable);
    UMT_PATH_SETTINGS(IMPORT_PATH)
    UMT_NUMBER_SETTINGS(IMPORT_NUMBER)
    const char *name = import_text(backend_variable);
    if (name)
        settings->backend = umt_backend_named(name);
}

/* 0 means no limit, so a share never falls to it. */
static uint64_t share_of(uint64_t bytes, uint64_t ranks)
{
    return bytes ? UMT_MAX(bytes / ranks, 1) : 0;
}

void umt_settings_share(struct umt_settings *settings, unsigned gpu_count)
{
    struct umt_ranks ranks = umt_ranks_find();
    uint64_t gpus = UMT_MAX(ranks.gpus_on_node, gpu_count);
    if (!settings->ranks_per_gpu)
        settings->ranks_per_gpu = umt_ceil_div(ranks.on_node, UMT_MAX(gpus, 1));
    settings->budget_bytes = share_of(settings->budget_bytes, settings->ranks_per_gpu);
    settings->host_budget_bytes = share_of(settings->host_budget_bytes, ranks.on_node);
}

bool umt_managed_forbidden(void)
{
    const char *value = import_text("UMTUNE_NO_MANAGED");
    return value && strcmp(value, "0") != 0;
}
