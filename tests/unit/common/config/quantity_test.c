#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/config/quantity.h"
#include "tests/unit/common/config/config_fixture.h"

static uint64_t parsed(const char *text, enum quantity_kind kind)
{
    struct error error;
    uint64_t value = 0;
    if (!quantity_parse(text, (struct quantity_range){kind, 0, UINT64_MAX}, &value, &error)) {
        fail_msg("%s", error.text);
    }
    return value;
}

static void assert_refused(const char *text, enum quantity_kind kind, const char *cause)
{
    struct error error;
    uint64_t value = 0;
    assert_false(quantity_parse(text, (struct quantity_range){kind, 0, UINT64_MAX}, &value, &error));
    fixture_assert_contains(error.text, cause);
}

static void common_spellings_agree(void **state)
{
    (void)state;
    static const char *const counts[] = {"500000", "500_000", "500,000", "500 000",
                                         "500k",   "500 K",   ".5M",     "500000.0"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        assert_int_equal(parsed(counts[i], QUANTITY_COUNT), 500000);
    }
    static const char *const sizes[] = {"64M", "64 M", "64mb", "64MiB", "65536K", "0.0625G", "67,108,864"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(parsed(sizes[i], QUANTITY_BYTES), 64 << 20);
    }
    static const char *const durations[] = {"90s", "1.5m", "1.500 min", "90_000ms", "90 Seconds", "0.025h"};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        assert_int_equal(parsed(durations[i], QUANTITY_DURATION), 90 * NS_PER_S);
    }
    assert_int_equal(parsed("0.5x", QUANTITY_FACTOR), FACTOR_ONE / 2);
}

static void doubtful_numbers_are_refused(void **state)
{
    (void)state;
    assert_refused("500.000", QUANTITY_COUNT, "thousands or a fraction");
    assert_refused("1,500s", QUANTITY_DURATION, "thousands or a fraction");
    assert_refused("1,500", QUANTITY_FACTOR, "thousands or a fraction");
    assert_refused("1,5", QUANTITY_COUNT, "not a whole number");
    assert_refused("0,500", QUANTITY_COUNT, "not a whole number");
    assert_refused("1.5", QUANTITY_COUNT, "decimal places");
    assert_refused("-1", QUANTITY_COUNT, "not a whole number");
    assert_refused("k", QUANTITY_COUNT, "not a whole number");
    assert_refused("15", QUANTITY_DURATION, "with its unit");
    assert_refused("1m30s", QUANTITY_DURATION, "with its unit");
    assert_refused("18446744073709551617", QUANTITY_COUNT, "too many digits");
    assert_refused("17179869185G", QUANTITY_BYTES, "outside");
}

static void printed_values_read_back(void **state)
{
    (void)state;
    unsigned seed = 1;
    static const uint64_t factors[] = {0, 1, 1000, 1024, 1 << 20, NS_PER_MS, NS_PER_S};
    for (int i = 0; i < 10000; i++) {
        uint64_t value = (uint64_t)(rand_r(&seed) % 100000) * factors[rand_r(&seed) % COUNT_OF(factors)];
        enum quantity_kind kind = rand_r(&seed) % (QUANTITY_FACTOR + 1);
        assert_int_equal(parsed(quantity_print(value, kind).text, kind), value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_spellings_agree),
        cmocka_unit_test(doubtful_numbers_are_refused),
        cmocka_unit_test(printed_values_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
