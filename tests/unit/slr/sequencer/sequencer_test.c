#include <sys/param.h>

#include "tests/unit/slr/sequencer/venue.h"

static void a_late_packet_closes_its_gap(void **state)
{
    (void)state;
    venue_open(1, 0);
    venue_send(1, "ab");
    venue_send(7, "gh");
    venue_send(5, "ef");
    venue_send(9, "$");
    venue_wait_ms(1999);
    assert_channel("DAY:ab");
    venue_send(2, "bcde");
    assert_channel("DAY:abcdefgh$");
    assert_int_equal(venue_counter(COUNTER_duplicates), 2);
}

static void each_gap_gets_its_own_time(void **state)
{
    (void)state;
    venue_open(1, 0);
    venue_send(1, "a");
    venue_send(3, "c");
    venue_wait_ms(500);
    venue_send(6, "f");
    venue_send(8, "");
    venue_wait_ms(1500);
    assert_channel("DAY:a(2-2)c");
    venue_wait_ms(500);
    assert_channel("DAY:a(2-2)c(4-5)f(7-7)");
    venue_send(2, "b");
    venue_send(8, "h");
    assert_channel("DAY:a(2-2)c(4-5)f(7-7)h");
}

static void a_request_waits_a_moment_for_the_other_line(void **state)
{
    (void)state;
    venue_open(2, 1);
    venue_send(1, "a");
    venue_send(3, "c");
    venue_send(5, "e");
    assert_int_equal(venue.request_count, 0);
    venue.line = LINE_B;
    venue_send(3, "c");
    assert_int_equal(venue.request_count, 1);
    assert_int_equal(venue.requests[0].seq, 2);
    assert_int_equal(venue.requests[0].end_seq, 3);
    venue.line = FROM_SERVER;
    venue_send(2, "b");
    venue_wait_ms(10);
    assert_int_equal(venue.request_count, 2);
    assert_int_equal(venue.requests[1].seq, 4);
}

static void silent_servers_are_asked_little_and_in_turn(void **state)
{
    (void)state;
    venue_open(1, 2);
    venue_send(400001, "x");
    venue_wait_ms(2000);
    assert_channel("DAY:(1-400000)x");
    assert_in_range(venue.request_count, 40, 140);
    size_t to_second = 0;
    for (size_t i = 0; i < venue.request_count; i++) {
        to_second += venue.requests[i].server;
    }
    assert_in_range(to_second, venue.request_count / 3, 2 * venue.request_count / 3);
}

/* Answers with one packet of up to 30 messages. */
static void answer(const struct request *request)
{
    uint64_t count = request->end_seq - request->seq;
    venue.line = FROM_SERVER;
    venue_send_numbered(request->seq, count < 30 ? count : 30, 8);
}

static void a_long_fetch_outlasts_the_timeout_and_keeps_to_the_rate(void **state)
{
    (void)state;
    venue_open(1, 1);
    venue.succession.sequencer.requester.rate = 500;
    int64_t start_ns = venue.now_ns;
    venue_send_numbered(90001, 1, 8);
    venue_send_numbered(90003, 1, 8);
    for (size_t answered = 0; receiver.writer.tail.next.seq < 90004; venue_wait_ms(1)) {
        for (size_t asked = venue.request_count; answered < asked; answered++) {
            answer(&venue.requests[answered]);
        }
    }
    assert_int_equal(venue_check_numbered(), 0);
    assert_in_range(venue.request_count, 3000, 3300);
    assert_true(venue.now_ns - start_ns > 5800 * NS_PER_MS);
}

static void what_a_server_lacks_is_a_hole_and_the_rest_is_fetched(void **state)
{
    (void)state;
    venue_open(1, 1);
    venue_send_numbered(1, 1, 8);
    venue_send_numbered(12, 1, 8);
    venue_send_numbered(20001, 1, 8);
    for (size_t answered = 0; receiver.writer.tail.next.seq < 20002; venue_wait_ms(1)) {
        for (size_t asked = venue.request_count; answered < asked; answered++) {
            if (venue.requests[answered].seq > 12) {
                answer(&venue.requests[answered]);
            }
        }
    }
    assert_int_equal(venue_check_numbered(), 10);
}

static void a_server_without_the_start_of_a_gap_still_gives_its_end(void **state)
{
    (void)state;
    const uint64_t first_seqs[] = {2, 300, 3000, 13990001};
    for (size_t i = 0; i < COUNT_OF(first_seqs); i++) {
        uint64_t live_seq = first_seqs[i] + 10000;
        venue_open(1, 1);
        venue_send_numbered(live_seq, 1, 8);
        for (size_t answered = 0; receiver.writer.tail.next.seq <= live_seq; venue_wait_ms(1)) {
            for (size_t asked = venue.request_count; answered < asked; answered++) {
                if (venue.requests[answered].seq >= first_seqs[i]) {
                    answer(&venue.requests[answered]);
                }
            }
        }
        assert_int_equal(venue_check_numbered(), first_seqs[i] - 1);
        assert_in_range(venue.request_count, 1, 700);
    }
}

static void gaps_that_a_server_lacks_do_not_starve_later_ones(void **state)
{
    (void)state;
    venue_open(1, 1);
    for (uint64_t seq = 2; seq <= 40; seq += 2) {
        venue_send_numbered(seq, 1, 8);
    }
    for (size_t answered = 0; receiver.writer.tail.next.seq <= 40; venue_wait_ms(1)) {
        for (size_t asked = venue.request_count; answered < asked; answered++) {
            if (venue.requests[answered].seq > 20) {
                answer(&venue.requests[answered]);
            }
        }
    }
    assert_int_equal(venue_check_numbered(), 10);
}

static void a_leap_needs_a_second_packet(void **state)
{
    (void)state;
    venue_open(1, 0);
    venue_send(1, "a");
    venue_send(9000000, "x");
    venue_send(9000000, "x");
    venue_send(9000000000, "x");
    venue_send(9000000001, "x");
    venue_wait_ms(60000);
    venue_send(2, "b");
    assert_channel("DAY:ab");
    venue_send(7000000, "y");
    venue_send(7000001, "z");
    venue_wait_ms(2000);
    assert_channel("DAY:ab(3-6999999)yz");
}

static void a_line_that_carries_on_below_a_number_shows_it_forged(void **state)
{
    (void)state;
    const uint64_t forged_seqs[] = {6, 1000, 400000};
    for (size_t i = 0; i < COUNT_OF(forged_seqs); i++) {
        venue_open(1, 1);
        venue_send(1, "a");
        venue_send(forged_seqs[i], "X");
        venue_send(forged_seqs[i] + 1, "$");
        venue_wait_ms(900);
        venue_send(2, "");
        venue_wait_ms(900);
        venue_send(2, "b");
        venue_wait_ms(5000);
        venue_send(3, "cde");
        venue_send(6, "f");
        assert_channel("DAY:abcdef");
    }
}

static void a_lagging_line_shows_nothing_forged(void **state)
{
    (void)state;
    venue_open(2, 0);
    venue_send(1, "a");
    venue_send(5, "e");
    venue.line = LINE_B;
    venue_wait_ms(1500);
    venue_send(2, "b");
    venue_wait_ms(1500);
    venue_send(3, "c");
    venue_wait_ms(2000);
    assert_channel("DAY:abc(4-4)e");
}

static void a_flood_of_forged_packets_takes_bounded_memory_and_no_number(void **state)
{
    (void)state;
    venue_open(1, 0);
    venue_send_numbered(1, 1, 8);
    for (uint64_t i = 0; i < 3000; i++) {
        venue_send_numbered(90000000 + i, 1, 60000);
        if (i % 100 == 99) {
            venue_send_numbered(2 + i / 100, 1, 8);
            venue_wait_ms(1);
        }
    }
    assert_in_range(venue.succession.sequencer.held.bytes, 1, 128 << 20);
    venue_wait_ms(10000);
    assert_int_equal(venue.succession.sequencer.held.count, 0);
    assert_int_equal(receiver.writer.tail.next.seq, 32);
    assert_int_equal(venue_check_numbered(), 0);
}

static void a_full_buffer_gives_up_a_gap_rather_than_packets(void **state)
{
    (void)state;
    venue_open(1, 0);
    for (uint64_t seq = 2; seq <= 2000; seq++) {
        venue_send_numbered(seq, 1, 60000);
    }
    assert_int_equal(venue_counter(COUNTER_missing), 1);
    assert_int_equal(venue_counter(COUNTER_messages), 1999);
}

enum { DAY_PACKETS = 1500, PER_PACKET = 3, DAY_END_SEQ = 1 + PER_PACKET * DAY_PACKETS, LONGEST_DELAY = 8 };

static bool is_lost(struct random *random)
{
    return random_below(random, 5) == 0;
}

/* Three packets a millisecond on each line, some late and some twice. The last is lost on both. */
static void play_lossy_day(struct random *random, bool came[DAY_PACKETS])
{
    static uint16_t times[LINE_COUNT][DAY_PACKETS];
    for (unsigned line = 0; line < LINE_COUNT; line++) {
        for (unsigned i = 0; i < DAY_PACKETS; i++) {
            bool is_sent = i + 1 < DAY_PACKETS && !is_lost(random);
            times[line][i] =
                is_sent ? (uint16_t)(i / 3 + (is_lost(random) ? random_below(random, LONGEST_DELAY) : 0))
                        : UINT16_MAX;
            came[i] |= is_sent;
        }
    }
    size_t answered = 0;
    for (unsigned ms = 0; receiver.writer.session.end_seq == 0; ms++) {
        assert_true(ms < 5000);
        for (size_t asked = venue.request_count; answered < asked; answered++) {
            struct request request = venue.requests[answered];
            request.end_seq = MIN(request.end_seq, DAY_END_SEQ);
            if (!is_lost(random) && request.seq < request.end_seq) {
                answer(&request);
            }
        }
        for (size_t i = 0; i < LINE_COUNT * DAY_PACKETS && ms < DAY_PACKETS; i++) {
            venue.line = i % LINE_COUNT;
            for (int copies = times[venue.line][i / LINE_COUNT] == ms ? 1 + is_lost(random) : 0; copies > 0;
                 copies--) {
                venue_send_numbered(1 + PER_PACKET * (i / LINE_COUNT), PER_PACKET, 8);
            }
        }
        if (ms % 1000 == 999) {
            venue.line = LINE_A;
            venue_send(DAY_END_SEQ, "$");
        }
        if (venue.config.udp.servers.count > 0 && random_below(random, 200) == 0) {
            venue_restart_receiver();
        }
        venue_wait_ms(1);
    }
}

static void only_what_never_came_is_missing(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        struct random random = {seed};
        bool came[DAY_PACKETS] = {false};
        size_t server_count = seed % 3;
        venue_open(LINE_COUNT, server_count);
        play_lossy_day(&random, came);
        uint64_t missing = 0;
        for (size_t i = 0; i < DAY_PACKETS && server_count == 0; i++) {
            missing += came[i] ? 0 : PER_PACKET;
        }
        assert_int_equal(receiver.writer.session.end_seq, DAY_END_SEQ);
        assert_int_equal(venue_check_numbered(), missing);
    }
}

static void send_range(uint64_t seq, uint64_t end_seq)
{
    for (; seq < end_seq; seq += 5) {
        venue_send_numbered(seq, 5, 8);
    }
}

static void an_end_below_a_forged_number_ends_the_session(void **state)
{
    (void)state;
    const uint64_t forged_seqs[] = {300, 10000, 100000};
    for (size_t i = 0; i < COUNT_OF(forged_seqs); i++) {
        venue_open(1, 0);
        send_range(1, 11);
        venue_send(forged_seqs[i], "X");
        send_range(11, 101);
        venue_send(101, "$");
        venue_wait_ms(2000);
        assert_int_equal(receiver.writer.session.end_seq, 101);
        assert_int_equal(venue_check_numbered(), 0);
    }
}

static void a_line_that_only_brings_copies_denies_its_forgery_too(void **state)
{
    (void)state;
    venue_open(2, 0);
    for (uint64_t seq = 1; seq < 601; seq += 10) {
        for (venue.line = LINE_A; venue.line < LINE_COUNT; venue.line++) {
            send_range(seq, seq + 10);
        }
        if (seq == 11) {
            venue.line = LINE_B;
            venue_send(451, "X");
        }
        venue_wait_ms(100);
    }
    assert_int_equal(receiver.writer.tail.next.seq, 601);
    assert_int_equal(venue_check_numbered(), 0);
}

static void a_few_late_packets_deny_nothing(void **state)
{
    (void)state;
    venue_open(1, 0);
    send_range(1, 11);
    send_range(31, 51);
    venue_send(51, "$");
    venue_wait_ms(400);
    send_range(11, 21);
    venue_wait_ms(3000);
    assert_int_equal(receiver.writer.session.end_seq, 51);
    assert_int_equal(venue_check_numbered(), 10);
}

static void a_slow_server_is_given_the_time_to_work_through_its_queue(void **state)
{
    (void)state;
    venue_open(1, 1);
    for (uint64_t seq = 2; seq <= 40; seq += 2) {
        venue_send_numbered(seq, 1, 8);
    }
    for (size_t answered = 0; receiver.writer.tail.next.seq <= 40; answered++) {
        venue_wait_ms(100);
        if (answered < venue.request_count) {
            answer(&venue.requests[answered]);
        }
    }
    assert_int_equal(venue_check_numbered(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        VENUE_TEST(a_late_packet_closes_its_gap),
        VENUE_TEST(each_gap_gets_its_own_time),
        VENUE_TEST(a_request_waits_a_moment_for_the_other_line),
        VENUE_TEST(silent_servers_are_asked_little_and_in_turn),
        VENUE_TEST(a_long_fetch_outlasts_the_timeout_and_keeps_to_the_rate),
        VENUE_TEST(what_a_server_lacks_is_a_hole_and_the_rest_is_fetched),
        VENUE_TEST(a_server_without_the_start_of_a_gap_still_gives_its_end),
        VENUE_TEST(gaps_that_a_server_lacks_do_not_starve_later_ones),
        VENUE_TEST(a_leap_needs_a_second_packet),
        VENUE_TEST(a_line_that_carries_on_below_a_number_shows_it_forged),
        VENUE_TEST(a_lagging_line_shows_nothing_forged),
        VENUE_TEST(a_flood_of_forged_packets_takes_bounded_memory_and_no_number),
        VENUE_TEST(a_full_buffer_gives_up_a_gap_rather_than_packets),
        VENUE_TEST(only_what_never_came_is_missing),
        VENUE_TEST(an_end_below_a_forged_number_ends_the_session),
        VENUE_TEST(a_line_that_only_brings_copies_denies_its_forgery_too),
        VENUE_TEST(a_few_late_packets_deny_nothing),
        VENUE_TEST(a_slow_server_is_given_the_time_to_work_through_its_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
