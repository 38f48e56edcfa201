#include <inttypes.h>
#include <stdio.h>

#include "common/schema/put.h"
#include "tests/unit/common/schema/samples.h"

static char written[256];

static void assert_written(char *end, const char *expected)
{
    *end = '\0';
    assert_string_equal(written, expected);
}

static void assert_number(uint64_t value)
{
    char expected[32];
    snprintf(expected, sizeof expected, "%" PRIu64, value);
    assert_written(put_number(written, value), expected);
}

static void numbers_match_printf(void **state)
{
    (void)state;
    for (uint64_t lane = 0; lane < 10000; lane++) {
        assert_number(lane * 10001);
    }
    for (uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10) {
        assert_number(10 * power - 1);
        assert_number(10 * power);
    }
    assert_number(UINT64_MAX);
    struct random random = {1};
    for (int i = 0; i < 100000; i++) {
        assert_number(random_next(&random) >> i % 64);
    }
}

static void decimals_are_exact_and_have_no_trailing_zeros(void **state)
{
    (void)state;
    assert_written(put_decimal(written, 0, 4), "0");
    assert_written(put_decimal(written, 1, 4), "0.0001");
    assert_written(put_decimal(written, 3229900, 4), "322.99");
    assert_written(put_decimal(written, 1000000, 4), "100");
    assert_written(put_decimal(written, 70, 0), "70");
    assert_written(put_decimal(written, 1000000010, 9), "1.00000001");
    assert_written(put_decimal(written, UINT64_MAX, 8), "184467440737.09551615");
}

static void assert_prose(const char *text, const char *expected)
{
    assert_written(put_quoted_utf8(written, (const uint8_t *)text, strlen(text)), expected);
}

static void only_well_formed_utf8_stays_as_it_is(void **state)
{
    (void)state;
    assert_prose("é€𝄞", "\"é€𝄞\"");
    assert_prose("\xc2\x9b", "\"\\u00c2\\u009b\"");                       /* a control character */
    assert_prose("\xc0\xaf", "\"\\u00c0\\u00af\"");                       /* overlong */
    assert_prose("\xed\xa0\x80", "\"\\u00ed\\u00a0\\u0080\"");            /* a surrogate */
    assert_prose("\xf4\x90\x80\x80", "\"\\u00f4\\u0090\\u0080\\u0080\""); /* past the last character */
    assert_prose("\xe2\x82", "\"\\u00e2\\u0082\"");
    assert_prose("\xc3\"", "\"\\u00c3\\\"\"");
}

static void a_word_is_quoted_only_where_it_must_be(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"BRK.A", "BRK.A"}, {"", "\"\""}, {"A B", "\"A B\""}, {"\"", "\"\\\"\""}, {"\x7f", "\"\\u007f\""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_written(put_word(written, (const uint8_t *)cases[i][0], strlen(cases[i][0])), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_match_printf),
        cmocka_unit_test(decimals_are_exact_and_have_no_trailing_zeros),
        cmocka_unit_test(only_well_formed_utf8_stays_as_it_is),
        cmocka_unit_test(a_word_is_quoted_only_where_it_must_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
