#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "tests/unit/common/schema/samples.h"

static const char NEW_YORK[] = "America/New_York";
static const int64_t NOW_NS = 1577716200 * NS_PER_S; /* 2019-12-30T14:30:00Z */

static void assert_time(const char *text, uint32_t date, const char *expected)
{
    int64_t time_ns = 0;
    struct error error;
    if (!calendar_parse_time(text, date, NEW_YORK, NOW_NS, &time_ns, &error)) {
        fail_msg("%s", error.text);
    }
    assert_string_equal(calendar_print(time_ns).text, expected);
}

static void times_are_read_in_all_three_forms(void **state)
{
    (void)state;
    assert_time("9:30", 20191230, "2019-12-30T14:30:00.000000000Z");
    assert_time("09:30:00.5", 20190701, "2019-07-01T13:30:00.500000000Z");
    assert_time("09:30:00.1234567899", 20191230, "2019-12-30T14:30:00.123456789Z");
    assert_time("2019-12-30T09:30:00-05:00", 20200101, "2019-12-30T14:30:00.000000000Z");
    assert_time("2019-12-30 20:00:00+05:30", 20200101, "2019-12-30T14:30:00.000000000Z");
    assert_time("-5m", 20191230, "2019-12-30T14:25:00.000000000Z");
    assert_time("-250ms", 20191230, "2019-12-30T14:29:59.750000000Z");
}

static void the_open_is_right_on_the_day_the_clocks_change(void **state)
{
    (void)state;
    assert_time("09:30", 20190310, "2019-03-10T13:30:00.000000000Z");
    assert_time("09:30", 20191103, "2019-11-03T14:30:00.000000000Z");
}

static void an_undated_session_takes_only_a_time_of_day(void **state)
{
    (void)state;
    assert_time("09:30", 0, "1970-01-01T09:30:00.000000000Z");
    int64_t time_ns = 0;
    struct error error;
    assert_false(calendar_parse_time("-5m", 0, NEW_YORK, NOW_NS, &time_ns, &error));
    fixture_assert_contains(error.text, "the session has no date");
}

static void what_is_no_time_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "9",
                                        "24:00",
                                        "09:60",
                                        "09:30:",
                                        "09:30:00.",
                                        "09:30 ",
                                        "5m",
                                        "-5",
                                        "-m",
                                        "-99999999999999999999d",
                                        "2019-12-30",
                                        "2019-12-30T09:30:00",
                                        "2019-02-29T09:30:00Z",
                                        "2262-12-30T09:30:00Z"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        int64_t time_ns = 0;
        struct error error;
        assert_false(calendar_parse_time(texts[i], 20191230, NEW_YORK, NOW_NS, &time_ns, &error));
        fixture_assert_contains(error.text, "is not a time");
    }
}

static void a_printed_time_reads_back(void **state)
{
    (void)state;
    assert_string_equal(calendar_print(-1).text, "1969-12-31T23:59:59.999999999Z");
    struct random random = {1};
    for (int i = 0; i < 10000; i++) {
        int64_t time_ns = (int64_t)(random_next(&random) % (UINT64_C(9200000000) * NS_PER_S));
        int64_t read_ns = 0;
        struct error error;
        assert_true(calendar_parse_time(calendar_print(time_ns).text, 20191230, "UTC", 0, &read_ns, &error));
        assert_int_equal(read_ns, time_ns);
    }
}

static void dates_must_exist(void **state)
{
    (void)state;
    uint32_t date = 0;
    struct error error;
    assert_true(calendar_parse_date("2020-02-29", &date, &error));
    assert_int_equal(date, 20200229);
    assert_true(calendar_parse_date("20191230", &date, &error));
    assert_int_equal(date, 20191230);
    static const char *const texts[] = {"", "2019-02-29", "2019-1230", "201912301", "19691231", "2019-13-01"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_false(calendar_parse_date(texts[i], &date, &error));
    }
}

static void the_date_is_found_in_the_names_that_exchanges_use(void **state)
{
    (void)state;
    assert_int_equal(calendar_date_in_file_name("12302019.NASDAQ_ITCH50.gz"), 20191230);
    assert_int_equal(calendar_date_in_file_name("20191230.BX_ITCH_50.gz"), 20191230);
    assert_int_equal(calendar_date_in_file_name("in/S123019-v50.txt.gz"), 20191230);
    assert_int_equal(calendar_date_in_file_name("itch50_2019-12-30.zst"), 20191230);
    assert_int_equal(calendar_date_in_file_name("20191230/day.itch"), 0);
    assert_int_equal(calendar_date_in_file_name("run_123019_30000000.itch"), 0);
}

static void zones_apply_for_the_call_alone(void **state)
{
    (void)state;
    setenv("TZ", "Asia/Tokyo", 1);
    struct trading_day day;
    struct error error;
    assert_true(calendar_day(20191230, NEW_YORK, &day, &error));
    assert_int_equal(calendar_date_at(day.midnight_ns, NEW_YORK), 20191230);
    assert_int_equal(calendar_date_at(day.midnight_ns - 1, NEW_YORK), 20191229);
    assert_int_equal(calendar_date_at(day.midnight_ns - 1, "UTC"), 20191230);
    assert_string_equal(getenv("TZ"), "Asia/Tokyo");
    assert_false(calendar_day(20191230, "America/Gotham", &day, &error));
    fixture_assert_contains(error.text, "America/Gotham is unknown");
    unsetenv("TZ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_in_all_three_forms),
        cmocka_unit_test(the_open_is_right_on_the_day_the_clocks_change),
        cmocka_unit_test(an_undated_session_takes_only_a_time_of_day),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(a_printed_time_reads_back),
        cmocka_unit_test(dates_must_exist),
        cmocka_unit_test(the_date_is_found_in_the_names_that_exchanges_use),
        cmocka_unit_test(zones_apply_for_the_call_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
