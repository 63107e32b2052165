/* A plan that is read must print to text that reads again, and keep the placer in its budget. */
#include "plans/placement.h"
#include "support/numbers.h"
#include "tests/fuzz/fuzz.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_reads_again(const struct umt_plan *plan)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    umt_plan_print(plan, out);
    fclose(out);
    struct umt_plan again = {0};
    require(umt_plan_parse(&again, text, length, "printed", NULL));
    require(again.rules.count == plan->rules.count);
    for (size_t i = 0; i < plan->rules.count; i++)
        require(!strcmp(again.rules.items[i].pattern, plan->rules.items[i].pattern) &&
                again.rules.items[i].is_group == plan->rules.items[i].is_group);
    umt_plan_free(&again);
    free(text);
}

static void check_places(const struct umt_plan *plan)
{
    const struct umt_subject subjects[] = {
        {"edges", "csr", 1, 97 * UMT_MIB}, {"table", "other", 1, 100}, {"halo", "b", 3, UMT_GIB}};
    struct umt_placement placements[UMT_COUNT(subjects)];
    struct umt_placer *placer = umt_placer_create(plan, plan->budget_bytes, 512);
    for (size_t i = 0; i < UMT_COUNT(subjects); i++) {
        umt_placer_place(placer, &subjects[i], &placements[i]);
        require(umt_placer_device_bytes(placer) <= plan->budget_bytes);
    }
    for (size_t i = 0; i < UMT_COUNT(subjects); i++)
        umt_placer_release(placer, &placements[i]);
    require(umt_placer_device_bytes(placer) == 0);
    umt_placer_destroy(placer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct umt_plan plan = {0};
    struct umt_error err;
    if (umt_plan_parse(&plan, (const char *)data, size, "input", &err)) {
        check_reads_again(&plan);
        check_places(&plan);
    }
    umt_plan_free(&plan);
    return 0;
}
