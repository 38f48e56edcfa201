#include "tests/unit/slr/sequencer/venue.h"

static void send_as(const char *session, uint64_t seq, const char *letters)
{
    venue.session = session;
    venue_send(seq, letters);
}

static void open_with_five(unsigned line_count, size_t server_count)
{
    venue_open(line_count, server_count);
    venue_send(1, "ab");
    venue_send(3, "cd");
    venue_send(5, "e");
}

static void the_next_session_follows_an_end_at_once(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(6, "$");
    send_as("NEXT", 1, "x");
    assert_channel("DAY:abcde$NEXT:x");
    for (int second = 0; second < 10; second++) {
        send_as("DAY", 6, "$");
        venue_wait_ms(1000);
    }
    send_as("DAY", 1, "ab");
    venue_wait_ms(10000);
    send_as("NEXT", 2, "y");
    assert_channel("DAY:abcde$NEXT:xy");
}

static void another_session_takes_over_once_it_is_alone(void **state)
{
    (void)state;
    open_with_five(2, 0);
    send_as("NEXT", 1, "x");
    venue.line = LINE_B;
    send_as("DAY", 6, "f");
    venue.line = LINE_A;
    send_as("NEXT", 2, "y");
    send_as("NEXT", 3, "z");
    venue_wait_ms(1400);
    assert_channel("DAY:abcdef");
    venue_wait_ms(200);
    assert_channel("DAY:abcdef!NEXT:xyz");
}

static void another_session_beside_a_living_one_is_foreign(void **state)
{
    (void)state;
    open_with_five(1, 0);
    for (uint64_t seq = 1; seq <= 100; seq++) {
        send_as("OTHER", seq, "x");
        venue_wait_ms(100);
        if (seq % 10 == 0) {
            send_as("DAY", 6, "");
        }
    }
    venue_wait_ms(10000);
    assert_channel("DAY:abcde");
    assert_int_equal(venue_counter(COUNTER_foreign), 100);
}

static void the_old_session_is_settled_before_the_next_starts(void **state)
{
    (void)state;
    open_with_five(1, 1);
    venue_send(7, "g");
    send_as("NEXT", 1, "x");
    send_as("NEXT", 2, "y");
    venue.line = FROM_SERVER;
    send_as("DAY", 1, "ab");
    venue_wait_ms(1900);
    send_as("DAY", 6, "f");
    assert_int_equal(venue.requests[venue.request_count - 1].seq, 8);
    send_as("DAY", 8, "h");
    venue_wait_ms(2000);
    assert_channel("DAY:abcdefgh!NEXT:xy");
}

static void a_session_that_was_given_up_may_come_back(void **state)
{
    (void)state;
    open_with_five(1, 0);
    send_as("OTHER", 1, "x");
    venue_wait_ms(4000);
    send_as("DAY", 6, "f");
    send_as("DAY", 7, "g");
    venue_wait_ms(4000);
    assert_channel("DAY:abcde!OTHER:x!DAY:(1-5)fg");
}

static void a_count_that_starts_again_loses_nothing_as_it_passes_the_old_one(void **state)
{
    (void)state;
    for (int restarts = 0; restarts < 2; restarts++) {
        open_with_five(1, 0);
        if (restarts > 0) {
            venue_restart_receiver();
        }
        venue_send(1, "pqrst");
        venue_send(6, "u");
        venue_wait_ms(1600);
        assert_channel("DAY:abcde!DAY:pqrstu");
    }
}

static void a_count_that_starts_alike_and_then_differs_is_whole(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(1, "ab");
    venue_send(3, "X");
    venue_wait_ms(1600);
    assert_channel("DAY:abcde!DAY:abX");
}

static void a_later_send_time_settles_it_at_once(void **state)
{
    (void)state;
    venue_open(1, 0);
    venue.sent_ns = 100;
    venue_send(1, "abc");
    venue.sent_ns = 200;
    venue_send(1, "pq");
    venue.sent_ns = 300;
    venue_send(1, "xy");
    assert_channel("DAY:abc!DAY:pq!DAY:xy");
    venue.sent_ns = 100;
    venue_send(1, "abc");
    venue_wait_ms(10000);
    assert_channel("DAY:abc!DAY:pq!DAY:xy");
}

static void strays_start_no_session(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(1, "ab");
    venue_wait_ms(10000);
    venue_send(3, "XY");
    venue_wait_ms(10000);
    venue_send(1, "");
    venue_wait_ms(10000);
    venue_send(1, "XY");
    venue_wait_ms(900);
    venue_send(6, "f");
    venue_wait_ms(10000);
    assert_channel("DAY:abcdef");
}

static void strays_of_the_count_before_stay_out_of_the_new_one(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(1, "pq");
    venue_wait_ms(3100);
    venue_send(1, "ab");
    venue_send(3, "cd");
    venue_send(3, "rs");
    venue_wait_ms(10000);
    assert_channel("DAY:abcde!DAY:pqrs");
}

static void a_day_that_is_sent_again_is_one_session(void **state)
{
    (void)state;
    open_with_five(1, 0);
    const char *const letters[] = {"a", "b", "c", "d", "e", "f"};
    for (uint64_t seq = 1; seq <= COUNT_OF(letters); seq++) {
        venue_send(seq, letters[seq - 1]);
        venue_wait_ms(1000);
    }
    assert_channel("DAY:abcdef");
}

static void a_feed_that_stays_below_a_believed_forgery_gets_a_session(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(1000, "X");
    venue_wait_ms(2000);
    for (uint64_t seq = 6; seq < 11; seq++) {
        venue_send(seq, "f");
        venue_wait_ms(1000);
    }
    assert_channel("DAY:abcde(6-999)X!DAY:(1-5)fffff");
}

static void a_feed_that_goes_on_past_its_end_gets_a_session(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(6, "$");
    for (uint64_t seq = 6; seq < 10; seq++) {
        venue_send(seq, "f");
    }
    venue_wait_ms(2000);
    assert_channel("DAY:abcde$DAY:(1-5)ffff");
}

static void a_session_waits_for_sm_and_loses_nothing(void **state)
{
    (void)state;
    venue_open(1, 0);
    sm_refuse();
    venue_send(1, "a");
    venue_wait_ms(5000);
    venue_send(2, "b");
    assert_channel("");
    sm_accept();
    venue_wait_ms(300);
    assert_channel("DAY:ab");
}

static void a_server_that_answers_for_another_day_is_not_believed(void **state)
{
    (void)state;
    open_with_five(1, 1);
    venue_restart_receiver();
    assert_int_equal(venue.requests[venue.request_count - 1].seq, 1);
    venue.line = FROM_SERVER;
    venue_send(1, "pq");
    venue_send(6, "u");
    assert_channel("DAY:abcde");
    venue_send(1, "ab");
    assert_int_equal(venue.requests[venue.request_count - 1].seq, 6);
    venue_send(6, "f");
    assert_channel("DAY:abcdef");
}

static void a_late_copy_does_not_cost_the_next_session(void **state)
{
    (void)state;
    open_with_five(1, 0);
    send_as("NEXT", 1, "x");
    send_as("NEXT", 2, "y");
    send_as("DAY", 5, "e");
    venue_wait_ms(4000);
    assert_channel("DAY:abcde!NEXT:xy");
}

static void the_old_count_on_a_late_line_stays_out_of_the_new_one(void **state)
{
    (void)state;
    for (int64_t clock_step_ns = 0; clock_step_ns <= 100; clock_step_ns += 100) {
        venue_open(2, 0);
        venue.sent_ns = 1000;
        venue_send(1, "abcde");
        venue.line = LINE_B;
        venue_send(1, "abcde");
        venue.line = LINE_A;
        venue.sent_ns += clock_step_ns;
        const char *const letters[] = {"p", "q", "r", "s"};
        for (uint64_t seq = 1; seq <= COUNT_OF(letters); seq++) {
            venue_send(seq, letters[seq - 1]);
        }
        venue.line = LINE_B;
        venue.sent_ns -= clock_step_ns / 2;
        venue_send(6, "f");
        venue.line = LINE_A;
        venue_send(6, "");
        venue_wait_ms(2500);
        venue.sent_ns += clock_step_ns;
        venue_send(5, "t");
        venue_send(6, "u");
        assert_channel("DAY:abcde!DAY:pqrstu");
    }
}

static void a_stray_among_the_first_of_a_new_count_is_left_out(void **state)
{
    (void)state;
    open_with_five(1, 0);
    venue_send(1, "pq");
    venue_send(3, "cd");
    venue_send(3, "rs");
    venue_wait_ms(1600);
    assert_channel("DAY:abcde!DAY:pqrs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        VENUE_TEST(the_next_session_follows_an_end_at_once),
        VENUE_TEST(another_session_takes_over_once_it_is_alone),
        VENUE_TEST(another_session_beside_a_living_one_is_foreign),
        VENUE_TEST(the_old_session_is_settled_before_the_next_starts),
        VENUE_TEST(a_session_that_was_given_up_may_come_back),
        VENUE_TEST(a_count_that_starts_again_loses_nothing_as_it_passes_the_old_one),
        VENUE_TEST(a_count_that_starts_alike_and_then_differs_is_whole),
        VENUE_TEST(a_later_send_time_settles_it_at_once),
        VENUE_TEST(strays_start_no_session),
        VENUE_TEST(strays_of_the_count_before_stay_out_of_the_new_one),
        VENUE_TEST(a_day_that_is_sent_again_is_one_session),
        VENUE_TEST(a_feed_that_stays_below_a_believed_forgery_gets_a_session),
        VENUE_TEST(a_feed_that_goes_on_past_its_end_gets_a_session),
        VENUE_TEST(a_session_waits_for_sm_and_loses_nothing),
        VENUE_TEST(a_server_that_answers_for_another_day_is_not_believed),
        VENUE_TEST(a_late_copy_does_not_cost_the_next_session),
        VENUE_TEST(the_old_count_on_a_late_line_stays_out_of_the_new_one),
        VENUE_TEST(a_stray_among_the_first_of_a_new_count_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
