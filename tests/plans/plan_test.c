#include "plans/plan.h"
#include "plans/ranks.h"
#include "plans/settings.h"
#include "support/file.h"
#include "support/numbers.h"
#include "tests/unit.h"

static struct umt_plan parsed(const char *text)
{
    struct umt_plan plan = {0};
    struct umt_error err;
    if (!umt_plan_parse(&plan, text, strlen(text), "p", &err))
        fail_msg("%s", err.message);
    return plan;
}

/* Frees the plan. */
static void assert_prints(struct umt_plan plan, const char *expected)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    umt_plan_print(&plan, out);
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
    umt_plan_free(&plan);
}

static void the_stored_sample_reads_and_prints_the_same(void **state)
{
    (void)state;
    struct umt_text text = {0};
    assert_true(umt_file_read("format1.plan", UMT_MIB, &text, NULL));
    struct umt_plan plan = parsed(text.chars);
    assert_int_equal(plan.backend, UMT_BACKEND_PINNED);
    assert_int_equal(plan.device_bytes, 62 * UMT_MIB);
    assert_string_equal(plan.rules.items[0].reason, "read 40 times");
    assert_true(plan.rules.items[1].end == 0.375);
    assert_string_equal(plan.rules.items[2].pattern, "operator new(unsigned long)#2");
    assert_true(plan.rules.items[3].is_group && !plan.rules.items[4].is_group);
    assert_string_equal(umt_plan_group(&plan, "edges2", "declared"), "csr");
    assert_string_equal(umt_plan_group(&plan, "table", ""), "other");
    assert_true(umt_plan_exports(&plan, "halo"));
    assert_string_equal(plan.uses.items[0].value, "_Z5sweepPf");
    assert_prints(plan, text.chars);
    umt_text_free(&text);
}

static void editors_variants_read_alike(void **state)
{
    (void)state;
    const char *variants[] = {
        "budget 2MiB\ngroup a b",
        "\357\273\277budget 2MiB\r\ngroup a b\r\n",
        "\n\n  budget\t2 MiB \t\r# note\rgroup \"a\"\xc2\xa0\"b\" # why\n\n",
    };
    for (size_t i = 0; i < UMT_COUNT(variants); i++)
        assert_prints(parsed(variants[i]), "umtune-plan 1\nbudget 2MiB\n\ngroup a b\n");
}

static void mistakes_name_their_line_and_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"host a\r\nhots b", "p:2: \"hots\" begins no line"},
        {"host", "needs an object"},
        {"host a b", "double quotes"},
        {"host \"a", "not closed"},
        {"host a nth 0", "from 1"},
        {"host a range 50%..10%", "ends before"},
        {"host a range 0%..101%", "0% to 100%"},
        {"host a range 2M..50%", "0% to 100%"},
        {"host a range 0,5%..1%", "0% to 100%"},
        {"budget lots", "not a size"},
        {"backend gpu", "pinned|managed|moving"},
        {"reuse a k", "PATTERN KERNEL TIMES"},
        {"reuse a k -1", "such as 0.5"},
        {"umtune-plan 2", "upgrade"},
    };
    for (size_t i = 0; i < UMT_COUNT(cases); i++) {
        struct umt_plan plan = {0};
        struct umt_error err;
        assert_false(umt_plan_parse(&plan, cases[i][0], strlen(cases[i][0]), "p", &err));
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], err.message);
        umt_plan_free(&plan);
    }
}

static void the_first_reuse_line_that_matches_wins(void **state)
{
    (void)state;
    struct umt_plan plan =
        parsed("reuse a* gemm 16\nreuse b * 0\nreuse b gemm 2\nreuse * fill .25");
    assert_true(umt_plan_crossings(&plan, "gemm", "a1") == 16);
    assert_true(umt_plan_crossings(&plan, "gemm", "b") == 0);
    assert_true(umt_plan_crossings(&plan, "fill", "c") == 0.25);
    assert_true(umt_plan_crossings(&plan, "gemm", "c") < 0);
    umt_plan_free(&plan);
}

static void a_literal_pattern_matches_its_name_alone(void **state)
{
    (void)state;
    const char *names[] = {"a", "a*", "ab", "a?", "a[b]", "a\\*", "a\\", "new[]", ""};
    for (size_t i = 0; i < UMT_COUNT(names); i++) {
        char *pattern = umt_pattern_literal(names[i]);
        for (size_t j = 0; j < UMT_COUNT(names); j++)
            assert_int_equal(umt_pattern_matches(pattern, names[j]), i == j);
        free(pattern);
    }
    assert_true(umt_pattern_matches("a[0]", "a[0]") && umt_pattern_matches("a[0]", "a0"));
    assert_true(umt_pattern_matches("src/*", "src/a/b") && !umt_pattern_matches("ab*", "a"));
}

static void the_first_rule_wins_each_block(void **state)
{
    (void)state;
    struct umt_plan plan =
        parsed("host a nth 2\ndevice a range 20%..40%\nprefetch group:g range 0..14MiB");
    struct umt_pattern_index rules = umt_plan_index(&plan);
    umt_spans spans = {0};
    umt_plan_spans(&plan, &rules, &(struct umt_subject){"a", "g", 1, 19 * UMT_MIB}, &spans);
    const uint64_t ends_mib[] = {4, 8, 14, 19};
    const enum umt_policy policies[] = {UMT_POLICY_PREFETCH, UMT_POLICY_DEVICE, UMT_POLICY_PREFETCH,
                                        UMT_POLICY_NONE};
    assert_int_equal(spans.count, 4);
    for (size_t i = 0; i < spans.count; i++) {
        assert_int_equal(spans.items[i].offset + spans.items[i].bytes, ends_mib[i] * UMT_MIB);
        assert_int_equal(spans.items[i].policy, policies[i]);
    }
    umt_plan_spans(&plan, &rules, &(struct umt_subject){"a", "g", 2, 19 * UMT_MIB}, &spans);
    assert_true(spans.count == 1 && spans.items[0].policy == UMT_POLICY_HOST);
    umt_vec_free(&spans);
    umt_pattern_index_free(&rules);
    umt_plan_free(&plan);
}

static void an_index_keeps_the_order_of_names_and_globs(void **state)
{
    (void)state;
    const char *patterns[] = {"b", "a\\[0]", "*", "a[0]", "b*", "a\\[0]", "a", "a\\[0]?*", "a\\[*"};
    const size_t candidates[] = {1, 2, 3, 5, 7, 8};
    struct umt_pattern_index index = {0};
    for (size_t i = 0; i < UMT_COUNT(patterns); i++)
        umt_pattern_index_add(&index, patterns[i], 0);
    umt_pattern_index_add(&index, "*", 1);
    umt_pattern_index_find(&index, "a[0]", 0, &index.found);
    assert_int_equal(index.found.count, UMT_COUNT(candidates));
    assert_memory_equal(index.found.items, candidates, sizeof candidates);
    index.found.count = 0;
    umt_pattern_index_find(&index, "c", 0, &index.found);
    assert_int_equal(index.found.count, 1);
    umt_pattern_index_free(&index);
}

static void configurations_are_table_two(void **state)
{
    (void)state;
    const char *groups[] = {"csr", "hash", "community", "other"};
    const char *on_host[] = {"....", "HHHH", "H...", ".H..", "..H.", "...H",
                             "H.H.", "H..H", "..HH", "H.HH", ".HHH"};
    umt_spans spans = {0};
    for (size_t i = 0; i < UMT_COUNT(on_host); i++) {
        struct umt_plan plan = {0};
        assert_true(umt_plan_add_config(&plan, umt_config_name(i), NULL));
        struct umt_pattern_index rules = umt_plan_index(&plan);
        for (size_t g = 0; g < UMT_COUNT(groups); g++) {
            umt_plan_spans(&plan, &rules, &(struct umt_subject){"a", groups[g], 1, 1}, &spans);
            assert_int_equal(spans.items[0].policy == UMT_POLICY_HOST, on_host[i][g] == 'H');
        }
        umt_pattern_index_free(&rules);
        umt_plan_free(&plan);
    }
    assert_null(umt_config_name(UMT_COUNT(on_host)));
    umt_vec_free(&spans);
}

/* `variables` are NAME, VALUE pairs. Returns the budget of 1200 as shared over two GPUs. */
static uint64_t share_under(const char *const *variables, uint64_t rank)
{
    clearenv();
    for (; *variables; variables += 2)
        setenv(variables[0], variables[1], 1);
    struct umt_settings settings = {.budget_bytes = 1200, .backend = UMT_BACKEND_MANAGED};
    umt_settings_export(&settings);
    umt_settings_import(&settings);
    assert_int_equal(settings.rank, rank);
    assert_int_equal(settings.backend, UMT_BACKEND_MANAGED);
    umt_settings_share(&settings, 2);
    return settings.budget_bytes;
}

#define VARIABLES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void ranks_share_a_gpus_budget(void **state)
{
    (void)state;
    assert_int_equal(share_under(VARIABLES("A", "1"), 0), 1200);
    assert_int_equal(share_under(VARIABLES("OMPI_COMM_WORLD_RANK", "5",
                                           "OMPI_COMM_WORLD_LOCAL_SIZE", "4", "SLURM_PROCID", "1"),
                                 5),
                     600);
    assert_int_equal(share_under(VARIABLES("PMI_RANK", "2", "MPI_LOCALNRANKS", "5"), 2), 400);
    assert_int_equal(share_under(VARIABLES("SLURM_PROCID", "9", "SLURM_NODEID", "2",
                                           "SLURM_STEP_TASKS_PER_NODE", "2(x2),8,4"),
                                 9),
                     300);
    /* A batch script is one process, however many tasks its job has. */
    assert_int_equal(share_under(VARIABLES("SLURM_PROCID", "0", "SLURM_TASKS_PER_NODE", "8"), 0),
                     1200);
    assert_int_equal(umt_ranks_find().in_job, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_sample_reads_and_prints_the_same),
        cmocka_unit_test(editors_variants_read_alike),
        cmocka_unit_test(mistakes_name_their_line_and_cause),
        cmocka_unit_test(the_first_reuse_line_that_matches_wins),
        cmocka_unit_test(a_literal_pattern_matches_its_name_alone),
        cmocka_unit_test(the_first_rule_wins_each_block),
        cmocka_unit_test(an_index_keeps_the_order_of_names_and_globs),
        cmocka_unit_test(configurations_are_table_two),
        cmocka_unit_test(ranks_share_a_gpus_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
