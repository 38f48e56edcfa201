#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/feedfile/pace.h"
#include "tests/unit/common/config/config_fixture.h"

#define START_NS (1000 * NS_PER_S)
#define OPEN_NS (34200 * NS_PER_S)

static int64_t note(struct pace *pace, uint64_t count, int64_t next_time_ns, int64_t now_ns)
{
    struct binary_file_batch batch = {.count = (uint32_t)count, .next_time_ns = next_time_ns};
    return pace_note(pace, &batch, now_ns);
}

static void without_a_pace_all_is_due(void **state)
{
    (void)state;
    struct pace pace = {0};
    struct binary_file_limits limits = pace_allow(&pace, START_NS);
    assert_int_equal(limits.count, UINT64_MAX);
    assert_int_equal(limits.through_ns, INT64_MAX);
    assert_int_equal(note(&pace, 1000, SCHEMA_NO_TIME, START_NS), 0);
}

static void a_rate_spaces_messages_from_the_first_that_is_read(void **state)
{
    (void)state;
    struct pace pace = {.rate = 10};
    pace_allow(&pace, 0);
    assert_int_equal(note(&pace, 0, SCHEMA_NO_TIME, 0), 0);

    assert_int_equal(pace_allow(&pace, START_NS).count, 1);
    assert_int_equal(note(&pace, 1, SCHEMA_NO_TIME, START_NS), 100 * NS_PER_MS);
    assert_int_equal(pace_allow(&pace, START_NS + 99 * NS_PER_MS).count, 0);
    assert_int_equal(pace_allow(&pace, START_NS + 350 * NS_PER_MS).count, 3);
    assert_int_equal(note(&pace, 2, SCHEMA_NO_TIME, START_NS + 350 * NS_PER_MS), 0);
    assert_int_equal(note(&pace, 1, SCHEMA_NO_TIME, START_NS + 350 * NS_PER_MS), 50 * NS_PER_MS);
}

static void a_hold_up_is_made_up_for_by_one_second_at_most(void **state)
{
    (void)state;
    struct pace pace = {.rate = 500};
    note(&pace, pace_allow(&pace, START_NS).count, SCHEMA_NO_TIME, START_NS);
    int64_t later_ns = START_NS + 60 * NS_PER_S;

    assert_int_equal(pace_allow(&pace, later_ns).count, 500);
    assert_int_equal(note(&pace, 500, SCHEMA_NO_TIME, later_ns), 2 * NS_PER_MS);
}

static void late_timers_do_not_make_a_rate_drift(void **state)
{
    (void)state;
    static const uint64_t rates[] = {1, 3, 999, 1001, 250000, 30000000};
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        struct pace pace = {.rate = rates[i]};
        unsigned seed = (unsigned)i;
        uint64_t sent = 0;
        for (int64_t elapsed_ns = 0; elapsed_ns < 20 * NS_PER_S;) {
            uint64_t count = pace_allow(&pace, START_NS + elapsed_ns).count;
            sent += count;
            uint64_t due = (uint64_t)elapsed_ns * rates[i] / NS_PER_S;
            assert_in_range(sent, due, due + 2);
            int64_t wait_ns = note(&pace, count, SCHEMA_NO_TIME, START_NS + elapsed_ns);
            assert_in_range(wait_ns, NS_PER_MS, NS_PER_S);
            elapsed_ns += wait_ns + rand_r(&seed) % (3 * NS_PER_MS);
        }
    }
}

static struct pace start_at_speed(double speed)
{
    struct pace pace = {.speed = speed};
    assert_true(pace_allow(&pace, START_NS).through_ns < 0);
    assert_int_equal(note(&pace, 0, OPEN_NS, START_NS), 0);
    return pace;
}

static void a_speed_scales_recorded_time_from_the_first_message(void **state)
{
    (void)state;
    struct pace pace = start_at_speed(4);
    assert_int_equal(pace_allow(&pace, START_NS).through_ns, OPEN_NS);
    assert_int_equal(note(&pace, 1, OPEN_NS + 8 * NS_PER_S, START_NS), 2 * NS_PER_S);
    assert_int_equal(pace_allow(&pace, START_NS + 2 * NS_PER_S).through_ns, OPEN_NS + 8 * NS_PER_S);
    assert_int_equal(note(&pace, 1, OPEN_NS + 8 * NS_PER_S + 1, START_NS + 2 * NS_PER_S), NS_PER_MS);
    assert_int_equal(note(&pace, 1000, SCHEMA_NO_TIME, START_NS + 2 * NS_PER_S), 0);
}

static void extreme_speeds_do_not_overflow(void **state)
{
    (void)state;
    struct pace fast = start_at_speed(1e30);
    assert_true(pace_allow(&fast, START_NS + NS_PER_S).through_ns > 86400 * NS_PER_S);
    struct pace slow = start_at_speed(1e-30);
    assert_true(note(&slow, 1, OPEN_NS + NS_PER_S, START_NS) > 86400 * NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_pace_all_is_due),
        cmocka_unit_test(a_rate_spaces_messages_from_the_first_that_is_read),
        cmocka_unit_test(a_hold_up_is_made_up_for_by_one_second_at_most),
        cmocka_unit_test(late_timers_do_not_make_a_rate_drift),
        cmocka_unit_test(a_speed_scales_recorded_time_from_the_first_message),
        cmocka_unit_test(extreme_speeds_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
