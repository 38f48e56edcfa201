#include "tests/unit/common/channel/reading.h"

static struct reading open_far_behind(uint64_t seq)
{
    feed_open(STORED, seq);
    feed_start("day");
    for (int i = 0; i < 4; i++) {
        feed_lap();
    }
    return reading_open(peers_attach(ATTACH_SINGLE), NULL, seq, position_of(1, seq));
}

static void a_replay_from_the_middle_of_a_block_ends_in_the_ring(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(15);
    assert_int_equal(reading_step(&reading), CURSOR_SESSION);
    assert_int_equal(reading_step(&reading), CURSOR_WAIT);
    assert_false(cursor_is_live(reading.cursor));

    reading_catch_up(&reading);

    assert_int_equal(rax.answers, 1);
}

static void what_the_ring_holds_is_not_asked_for(void **state)
{
    (void)state;
    struct attachment *attachment = open_far_behind(1).attachment;
    struct position oldest = ring_oldest(&feed.writer.ring, RING_ZONES);
    struct reading reading = reading_open(attachment, NULL, oldest.seq, oldest);
    reading_catch_up(&reading);
    assert_int_equal(rax.answers, 0);
}

static void live_data_during_a_replay_is_neither_lost_nor_doubled(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(1);
    for (int step = 0; !cursor_is_live(reading.cursor); step++) {
        assert_true(step < 1000);
        assert_int_not_equal(reading_await(&reading), CURSOR_FAILED);
        if (step % 2 == 0) {
            feed_messages(10, 500);
        }
    }
    reading_catch_up(&reading);
    assert_true(rax.answers > 1);
}

static void a_lapped_cursor_falls_back_to_history_and_returns(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(1);
    for (size_t laps = 1; laps <= 3; laps++) {
        reading_catch_up(&reading);
        assert_int_equal(rax.answers, laps);
        feed_lap();
    }
}

static void a_request_that_is_put_off_or_dropped_is_made_again(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(1);
    rax.drops = 2;
    rax.puts_off = 2;
    reading_catch_up(&reading);
    assert_int_equal(rax.answers, 3);
}

static void a_block_that_fails_its_checksum_is_asked_for_again(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(1);
    rax.tears_next = true;
    reading_catch_up(&reading);
    assert_int_equal(rax.answers, 2);
}

static void a_session_that_the_ring_has_forgotten_is_found_by_name(void **state)
{
    (void)state;
    feed_open(STORED, 1);
    for (int i = 1; i <= RING_SESSIONS + 3; i++) {
        feed_start(path_format("day%d", i).text);
        feed_messages(10, 500);
        feed_end();
    }
    struct attachment *attachment = peers_attach(ATTACH_SHARED);

    struct reading known = reading_open(attachment, "day2", 7, position_of(2, 7));
    reading_catch_up(&known);

    struct reading unknown = reading_open(attachment, "night", 1, position_of(0, 0));
    assert_int_equal(reading_await(&unknown), CURSOR_FAILED);
    fixture_assert_contains(unknown.cursor->problem.text, "no session night");
}

static void skipping_by_time_spares_a_replay(void **state)
{
    (void)state;
    struct reading reading = open_far_behind(1);
    int64_t since_ns = feed_block(feed.count - 5)->time_ns;
    assert_int_equal(reading_step(&reading), CURSOR_SESSION);

    cursor_skip_older(reading.cursor, since_ns);

    struct delivery delivery;
    assert_int_equal(cursor_next(reading.cursor, &delivery), CURSOR_MESSAGES);
    assert_true(feed_block(feed_find(position_of(1, delivery.first_seq)) - 1)->time_ns < since_ns);
}

static void take_random_turn(struct reading *readings, uint32_t count)
{
    struct reading *reading = &readings[random_below(&feed.random, count)];
    uint32_t choice = random_below(&feed.random, 10);
    if (choice < 2) {
        for (uint32_t i = random_below(&feed.random, 30); i > 0; i--) {
            feed_random_block();
        }
    } else if (choice < 5) {
        rax.range_blocks = 1 + random_below(&feed.random, 60);
        rax_serve();
    } else {
        for (uint32_t i = random_below(&feed.random, 60); i > 0; i--) {
            assert_int_not_equal(reading_step(reading), CURSOR_FAILED);
        }
    }
}

static void cursors_get_everything_however_writer_and_rax_interleave(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        feed_open(STORED, seed);
        while (feed.count < 100) {
            feed_random_block();
        }
        struct attachment *attachment = peers_attach(ATTACH_SHARED);
        struct reading readings[3];
        for (size_t i = 0; i < COUNT_OF(readings); i++) {
            struct position at = feed_random_position();
            at.seq += at.seq == 0;
            readings[i] = reading_open(attachment, feed_session(at.session).name, at.seq, at);
        }
        for (int turn = 0; turn < 150; turn++) {
            take_random_turn(readings, COUNT_OF(readings));
        }
        rax.range_blocks = 60;
        for (size_t i = 0; i < COUNT_OF(readings); i++) {
            reading_catch_up(&readings[i]);
        }
        peers_detach();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PEERS_TEST(a_replay_from_the_middle_of_a_block_ends_in_the_ring),
        PEERS_TEST(what_the_ring_holds_is_not_asked_for),
        PEERS_TEST(live_data_during_a_replay_is_neither_lost_nor_doubled),
        PEERS_TEST(a_lapped_cursor_falls_back_to_history_and_returns),
        PEERS_TEST(a_request_that_is_put_off_or_dropped_is_made_again),
        PEERS_TEST(a_block_that_fails_its_checksum_is_asked_for_again),
        PEERS_TEST(a_session_that_the_ring_has_forgotten_is_found_by_name),
        PEERS_TEST(skipping_by_time_spares_a_replay),
        PEERS_TEST(cursors_get_everything_however_writer_and_rax_interleave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
