#include "ptxrewrite/image.h"

#include <fatbinary_section.h>
#include <stdlib.h>
#include <string.h>

#include "ptxrewrite/fatbin.h"
#include "support/file.h"
#include "support/memory.h"
#include "tests/unit.h"

static struct umt_error why;

static struct umt_text load(const char *name, const char *suffix)
{
    struct umt_text image = {0};
    char *path = umt_format(IMAGES "/%s%s", name, suffix);
    assert_true(umt_file_read(path, UMT_MIB, &image, NULL));
    free(path);
    return image;
}

static enum umt_managed_verdict judge(const char *name, const char *suffix, unsigned card)
{
    struct umt_text image = load(name, suffix);
    enum umt_managed_verdict verdict = umt_image_managed(image.chars, image.length, card, &why);
    assert_int_equal(verdict, umt_image_managed(image.chars, SIZE_MAX, card, &why));
    umt_text_free(&image);
    return verdict;
}

/* `expected` is in the PTX, or else in the reason why there is none. */
static bool yields_ptx(const void *image, unsigned card, const char *expected)
{
    struct umt_ptx_source ptx = {0};
    bool found =
        umt_image_ptx(image, SIZE_MAX, &(struct umt_image_user){card, false, ""}, &ptx, &why);
    assert_non_null(strstr(found ? ptx.text.chars : why.message, expected));
    assert_int_equal(ptx.text.length, found ? strlen(ptx.text.chars) : 0);
    assert_int_equal(ptx.options.length, 0);
    umt_ptx_source_free(&ptx);
    return found;
}

static bool file_yields_ptx(const char *name, unsigned card, const char *expected)
{
    struct umt_text image = load(name, "");
    bool found = yields_ptx(image.chars, card, expected);
    umt_text_free(&image);
    return found;
}

static void finds_the_variable_in_every_form(void **state)
{
    (void)state;
    const char *names[] = {"text", "cubin", "plain", "lz4", "zstd", "relocatable"};
    for (size_t i = 0; i < UMT_COUNT(names); i++) {
        assert_int_equal(judge(names[i], "", 86), UMT_MANAGED_ABSENT);
        assert_int_equal(judge(names[i], ".managed", 0), UMT_MANAGED_DECLARED);
        assert_int_equal(judge(names[i], ".managed", 86), UMT_MANAGED_DECLARED);
        assert_string_equal(why.message, "it declares the __managed__ variable tally");
    }
}

static void ignores_code_that_the_card_cannot_run(void **state)
{
    (void)state;
    assert_int_equal(judge("relocatable", ".managed", 90), UMT_MANAGED_ABSENT);
    assert_int_equal(judge("zstd", ".managed", 75), UMT_MANAGED_ABSENT);
    assert_int_equal(judge("zstd", ".managed", 90), UMT_MANAGED_DECLARED); /* by its PTX */
}

static void never_vouches_for_what_it_cannot_read(void **state)
{
    (void)state;
    assert_int_equal(judge("intermediate", "", 90), UMT_MANAGED_UNKNOWN);
    assert_int_equal(umt_image_managed("", SIZE_MAX, 90, &why), UMT_MANAGED_UNKNOWN);
    assert_int_equal(umt_image_managed("\1\2\3\4\5", SIZE_MAX, 90, &why), UMT_MANAGED_UNKNOWN);
}

static void reads_ptx_by_its_tokens(void **state)
{
    (void)state;
    const char *mentions = ".version 8.0\n.file 1 \"a.managed.cu\" // .attribute(.managed)\n";
    const char *declares = ".version 8.0\n.global .attribute ( /**/\n.managed\t) .b8 bins[4]={1};";
    assert_int_equal(umt_image_managed(mentions, SIZE_MAX, 90, &why), UMT_MANAGED_ABSENT);
    assert_int_equal(umt_image_managed(declares, SIZE_MAX, 90, &why), UMT_MANAGED_DECLARED);
    assert_string_equal(why.message, "it declares the __managed__ variable bins");
}

static void a_cut_image_never_hides_its_variable(void **state)
{
    (void)state;
    const char *names[] = {"cubin", "lz4", "zstd"};
    for (size_t i = 0; i < UMT_COUNT(names); i++) {
        struct umt_text image = load(names[i], ".managed");
        for (size_t size = 1; size < image.length; size++) {
            char *cut = memcpy(umt_calloc(size, 1), image.chars, size);
            assert_int_not_equal(umt_image_managed(cut, size, 80, &why), UMT_MANAGED_ABSENT);
            free(cut);
        }
        umt_text_free(&image);
    }
}

static void refuses_an_entry_past_the_limit(void **state)
{
    (void)state;
    struct umt_text image = load("zstd", "");
    const uint64_t claimed_bytes = UMT_FATBIN_ENTRY_LIMIT + 1;
    const size_t first_unpacked_bytes_field = 16 + 56;
    memcpy(image.chars + first_unpacked_bytes_field, &claimed_bytes, sizeof claimed_bytes);
    assert_int_equal(umt_image_managed(image.chars, image.length, 0, &why), UMT_MANAGED_UNKNOWN);
    assert_non_null(strstr(why.message, "limit of 1.00 GiB"));
    umt_text_free(&image);
}

static void picks_the_newest_ptx_that_runs(void **state)
{
    (void)state;
    assert_true(file_yields_ptx("plain", 75, ".target sm_75"));
    assert_true(file_yields_ptx("plain", 89, ".target sm_80"));
    assert_true(file_yields_ptx("plain", 90, ".target sm_90a"));
    assert_true(file_yields_ptx("plain", 100, ".target sm_80"));
    assert_true(file_yields_ptx("lz4", 90, ".entry count_up"));
    assert_true(file_yields_ptx("zstd", 90, ".entry count_up"));
    assert_true(file_yields_ptx("text", 90, ".entry count_up"));
    assert_false(file_yields_ptx("plain", 70, "-gencode arch=compute_70,code=compute_70"));
    assert_false(file_yields_ptx("cubin", 80, "-gencode arch=compute_80,code=compute_80"));
}

static void finds_ptx_beside_line_information(void **state)
{
    (void)state;
    assert_true(file_yields_ptx("lines", 80, ".target sm_80\n.address_size 64\n"));
}

static void keeps_the_limit_on_registers(void **state)
{
    (void)state;
    assert_true(file_yields_ptx("limited", 80, "count_up()\n .maxnreg 40 {"));
    assert_true(file_yields_ptx("zstd", 80, "count_up()\n{"));
    const char ptx[] = ".entry a(); .global .b8 v[1] = {1}; .func f() {} .entry b() .maxntid 32 {} "
                       ".entry c() {{}}";
    struct umt_ptx_source limited = {0};
    const char options[] = "--maxrregcount 40";
    umt_ptx_source_set(&limited, ptx, strlen(ptx), options, strlen(options));
    assert_string_equal(strstr(limited.text.chars, " .maxnreg"), " .maxnreg 40 {{}}");
    umt_ptx_source_free(&limited);
}

static void takes_only_ptx_that_the_running_code_was_built_from(void **state)
{
    (void)state;
    assert_false(file_yields_ptx("older_ptx", 90, "arch=compute_90,code=compute_90 "));
    assert_true(file_yields_ptx("older_ptx", 80, ".target sm_75"));
    assert_false(file_yields_ptx("generic_ptx", 90, "arch=compute_90a,code=compute_90a "));
    assert_true(file_yields_ptx("generic_ptx", 100, ".target sm_90\n"));
    assert_true(file_yields_ptx("built_from_older", 90, ".target sm_75"));
    assert_true(file_yields_ptx("built_from_older", 100, ".target sm_80"));
}

static void expect_options(const char *name, struct umt_image_user user, const char *expected)
{
    struct umt_text image = load(name, "");
    struct umt_ptx_source ptx = {0};
    assert_true(umt_image_ptx(image.chars, image.length, &user, &ptx, &why));
    assert_string_equal(ptx.options.length ? ptx.options.chars : "", expected);
    umt_ptx_source_free(&ptx);
    umt_text_free(&image);
}

static void keeps_the_options_that_shape_the_code(void **state)
{
    (void)state;
    const struct umt_image_user loads_cubin = {80, false, "-O1"}, compiles = {80, true, "-O1"};
    expect_options("options", loads_cubin, "-dlcm=cg --fmad=false ");
    expect_options("options", compiles, "-dlcm=cg --fmad=false -O=1 ");
    expect_options("zstd", loads_cubin, "");
    expect_options("text", loads_cubin, "-O=1 ");
    expect_options("older_ptx", (struct umt_image_user){90, true, ""}, "");
}

static void looks_through_the_runtimes_wrapper(void **state)
{
    (void)state;
    struct umt_text image = load("zstd", ".managed");
    __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_VERSION, (void *)image.chars, "a.fatbin"};
    assert_true(yields_ptx(&wrapper, 90, ".entry count_up"));
    assert_int_equal(umt_image_managed(&wrapper, SIZE_MAX, 90, &why), UMT_MANAGED_DECLARED);
    assert_int_equal(umt_image_managed(&wrapper, sizeof wrapper, 90, &why), UMT_MANAGED_UNKNOWN);
    wrapper.version = 3;
    assert_int_equal(umt_image_managed(&wrapper, SIZE_MAX, 90, &why), UMT_MANAGED_UNKNOWN);
    umt_text_free(&image);
}

static void searches_the_parts_of_separate_compilation(void **state)
{
    (void)state;
    struct umt_text linked = load("relocatable", ""), intermediate = load("intermediate", ""),
                    declaring = load("zstd", ".managed");
    const void *parts[] = {intermediate.chars, NULL, NULL};
    __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_LINK_VERSION, (void *)linked.chars,
                                   parts};
    assert_false(yields_ptx(&wrapper, 80, "-rdc=true"));
    assert_int_equal(umt_image_managed(&wrapper, SIZE_MAX, 80, &why), UMT_MANAGED_ABSENT);
    assert_int_equal(umt_image_managed(&wrapper, SIZE_MAX, 90, &why), UMT_MANAGED_UNKNOWN);
    parts[1] = declaring.chars;
    assert_int_equal(umt_image_managed(&wrapper, SIZE_MAX, 90, &why), UMT_MANAGED_DECLARED);
    umt_text_free(&linked);
    umt_text_free(&intermediate);
    umt_text_free(&declaring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_variable_in_every_form),
        cmocka_unit_test(ignores_code_that_the_card_cannot_run),
        cmocka_unit_test(never_vouches_for_what_it_cannot_read),
        cmocka_unit_test(reads_ptx_by_its_tokens),
        cmocka_unit_test(a_cut_image_never_hides_its_variable),
        cmocka_unit_test(refuses_an_entry_past_the_limit),
        cmocka_unit_test(picks_the_newest_ptx_that_runs),
        cmocka_unit_test(finds_ptx_beside_line_information),
        cmocka_unit_test(keeps_the_limit_on_registers),
        cmocka_unit_test(takes_only_ptx_that_the_running_code_was_built_from),
        cmocka_unit_test(keeps_the_options_that_shape_the_code),
        cmocka_unit_test(looks_through_the_runtimes_wrapper),
        cmocka_unit_test(searches_the_parts_of_separate_compilation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
