#include "sm/roll.h"
#include "tests/unit/common/channel/feed.h"

static void assert_roll(const char *time, const char *now, const char *roll, uint32_t date)
{
    const struct channel_config channel = {.roll_time = time, .roll_zone = "America/New_York"};
    int64_t now_ns = 0;
    struct error error;
    assert_true(calendar_parse_time(now, 20300101, "UTC", 0, &now_ns, &error));
    assert_memory_equal(calendar_print(roll_after(&channel, now_ns)).text, roll, strlen(roll));
    assert_int_equal(roll_date(&channel, now_ns), date);
}

static void the_roll_follows_the_zone_s_clock(void **state)
{
    (void)state;
    assert_roll("17:00", "2030-03-09T21:59:59Z", "2030-03-09T22:00:00", 20300309);
    assert_roll("17:00", "2030-03-09T22:00:00Z", "2030-03-10T21:00:00", 20300310);
    assert_roll("17:00", "2030-11-02T21:00:00Z", "2030-11-03T22:00:00", 20301103);
    assert_roll("00:00", "2030-12-31T15:00:00Z", "2031-01-01T05:00:00", 20301231);
    assert_roll("03:00", "2030-06-01T12:00:00Z", "2030-06-02T07:00:00", 20300601);
}

static void a_time_that_the_clock_skips_or_repeats_rolls_once(void **state)
{
    (void)state;
    assert_roll("02:30", "2030-03-09T12:00:00Z", "2030-03-10T0", 20300309);
    assert_roll("01:30", "2030-11-02T12:00:00Z", "2030-11-03T0", 20301102);
    assert_roll("01:30", "2030-11-03T06:30:00Z", "2030-11-04T06:30:00", 20301103);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_roll_follows_the_zone_s_clock),
        cmocka_unit_test(a_time_that_the_clock_skips_or_repeats_rolls_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
