#include <math.h>

#include "support/json.h"
#include "support/map.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "support/size.h"
#include "support/vec.h"
#include "tests/unit.h"

static void sizes_read_in_every_spelling(void **state)
{
    (void)state;
    const char *spellings[] = {"1610612736", "1536MiB", "1536 M", "1.5G", "1.5gb", "1572864k"};
    uint64_t bytes;
    for (size_t i = 0; i < UMT_COUNT(spellings); i++) {
        assert_true(umt_size_parse(spellings[i], &bytes, NULL));
        assert_int_equal(bytes, 1536 * UMT_MIB);
    }
    const char *wrong[] = {"", "-1", "G", "1,5G", "4X", "4Gx", "1e3", "99999999P"};
    for (size_t i = 0; i < UMT_COUNT(wrong); i++)
        assert_false(umt_size_parse(wrong[i], &bytes, NULL));
    assert_string_equal(umt_size_label(1536 * UMT_MIB).text, "1.50 GiB");
    assert_string_equal(umt_duration_label(0.01234).text, "12.3 ms");
}

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    struct umt_map map = {0};
    uint64_t expected[300] = {0};
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t key = umt_mix(step) % UMT_COUNT(expected);
        expected[key] = umt_mix(~step) % 2 ? step : 0;
        if (expected[key])
            *umt_map_at(&map, key) = step;
        else
            umt_map_remove(&map, key);
    }
    for (uint64_t key = 0; key < UMT_COUNT(expected); key++) {
        const uint64_t *value = umt_map_find(&map, key);
        assert_int_equal(value ? *value : 0, expected[key]);
    }
    umt_map_free(&map);
}

static void json_keeps_text_as_text(void **state)
{
    (void)state;
    char written[128] = "";
    struct umt_json json = {.out = fmemopen(written, sizeof written, "w")};
    umt_json_array(&json, NULL);
    umt_json_string(&json, NULL, "\"\\\né\xff");
    umt_json_number(&json, NULL, NAN);
    umt_json_end(&json);
    fclose(json.out);
    assert_string_equal(written, "[\n  \"\\\"\\\\\\u000aé\\ufffd\",\n  null\n]\n");
}

static void large_arrays_start_on_a_huge_page(void **state)
{
    (void)state;
    size_t count = UMT_MIB + 1;
    uint32_t *array = umt_alloc_huge(count, sizeof *array);
    assert_int_equal((uintptr_t)array % (2 * UMT_MIB), 0);
    array[count - 1] = 1;
    free(array);
}

static void a_hash_depends_on_each_byte_and_its_place(void **state)
{
    (void)state;
    char bytes[100] = {0};
    struct umt_map seen = {0};
    for (size_t count = 1; count <= sizeof bytes; count++)
        for (size_t i = 0; i < count; i++) {
            bytes[i] = 1;
            assert_int_equal((*umt_map_at(&seen, umt_hash_bytes(bytes, count)))++, 0);
            bytes[i] = 0;
        }
    umt_map_free(&seen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_in_every_spelling),
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(a_hash_depends_on_each_byte_and_its_place),
        cmocka_unit_test(large_arrays_start_on_a_huge_page),
        cmocka_unit_test(json_keeps_text_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
