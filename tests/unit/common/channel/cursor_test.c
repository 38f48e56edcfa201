#include "tests/unit/common/channel/reading.h"

/* Numbers 1 to 5, a hole from 6 to 8, then 9 to 12. */
static struct attachment *open_short_session(struct ring_settings settings, enum attachment_mode mode)
{
    feed_open(settings, 1);
    feed_start("day");
    feed_messages(5, 20);
    feed_hole(3);
    feed_messages(3, 0);
    feed_messages(1, MESSAGE_MAX_SIZE);
    return peers_attach(mode);
}

static void assert_fails(struct reading *reading, const char *cause)
{
    assert_int_equal(reading_await(reading), CURSOR_FAILED);
    fixture_assert_contains(reading->cursor->problem.text, cause);
    assert_int_equal(reading_step(reading), CURSOR_FAILED);
}

static void a_cursor_starts_at_any_number_of_a_block_or_a_hole(void **state)
{
    (void)state;
    for (uint64_t seq = 1; seq <= 13; seq++) {
        struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SHARED);
        struct reading reading = reading_open(attachment, NULL, seq, position_of(1, seq));
        reading_catch_up(&reading);
        peers_detach();
    }
}

static void a_number_that_is_still_to_come_is_waited_for(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SHARED);
    struct reading reading = reading_open(attachment, NULL, 20, position_of(1, 20));
    reading_catch_up(&reading);

    feed_messages(5, 10);
    assert_int_equal(reading_step(&reading), CURSOR_WAIT);
    feed_messages(5, 10);
    assert_int_equal(reading_step(&reading), CURSOR_MESSAGES);
}

static void a_session_that_ends_short_of_the_number_just_ends(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SHARED);
    struct reading early = reading_open(attachment, NULL, 20, position_of(1, 20));
    reading_catch_up(&early);
    feed_end();
    struct reading late = reading_open(attachment, NULL, UINT64_MAX, position_of(1, 13));

    assert_int_equal(reading_step(&early), CURSOR_END);
    assert_int_equal(reading_step(&late), CURSOR_SESSION);
    assert_int_equal(reading_step(&late), CURSOR_END);
}

static void number_zero_gives_what_comes_after_opening(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SHARED);
    struct reading reading = reading_open(attachment, NULL, 0, position_of(1, 13));
    feed_messages(2, 10);
    reading_catch_up(&reading);

    feed_end();
    struct reading after_end = reading_open(attachment, NULL, 0, position_of(1, 15));
    feed_start("next");
    feed_messages(2, 10);
    reading_catch_up(&after_end);
}

static void a_cursor_on_a_new_channel_waits_for_its_first_session(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    struct attachment *attachment = peers_attach(ATTACH_SHARED);
    struct reading new_only = reading_open(attachment, NULL, 0, position_of(1, 1));
    struct reading named = reading_open(attachment, "day", 3, position_of(1, 3));
    struct reading misnamed = reading_open(attachment, "night", 1, position_of(1, 1));
    assert_int_equal(reading_step(&new_only), CURSOR_WAIT);

    feed_start("day");
    feed_messages(5, 10);

    reading_catch_up(&new_only);
    reading_catch_up(&named);
    assert_fails(&misnamed, "no session night");
}

static void a_named_session_is_followed_by_the_later_ones(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SHARED);
    feed_end();
    feed_start("empty");
    feed_end();
    feed_start("current");
    feed_messages(3, 10);

    struct reading named = reading_open(attachment, "day", 4, position_of(1, 4));
    struct reading blank = reading_open(attachment, "", 2, position_of(3, 2));
    struct reading unknown = reading_open(attachment, "night", 1, position_of(0, 0));

    reading_catch_up(&named);
    reading_catch_up(&blank);
    assert_fails(&unknown, "no session night");
}

static void further_messages_leave_earlier_deliveries_valid(void **state)
{
    (void)state;
    struct cursor *cursor = peers_open_cursor(open_short_session(TRANSIENT, ATTACH_SHARED), NULL, 1);
    struct delivery first, second;
    assert_int_equal(cursor_next(cursor, &first), CURSOR_SESSION);
    assert_int_equal(cursor_next(cursor, &first), CURSOR_MESSAGES);
    assert_false(cursor_more_messages(cursor, &second));
    assert_int_equal(cursor_next(cursor, &first), CURSOR_HOLE);
    assert_int_equal(cursor_next(cursor, &first), CURSOR_MESSAGES);
    assert_true(cursor_more_messages(cursor, &second));

    feed_lap();

    assert_memory_equal(first.bytes, block_payload(feed_block(3)), feed_block(3)->size);
    assert_memory_equal(second.bytes, block_payload(feed_block(4)), feed_block(4)->size);
    assert_false(cursor_more_messages(cursor, &second));
}

static void lap_cursor(struct attachment *attachment, const char *reason)
{
    struct reading reading = reading_open(attachment, NULL, 1, position_of(1, 1));
    reading.loss_reason = reason;
    reading_catch_up(&reading);

    feed_lap();
    reading_catch_up(&reading);

    assert_int_equal(reading.lost_count, ring_oldest(&feed.writer.ring, RING_ZONES).seq - 13);
    assert_int_equal(rax.answers, 0);
}

static void a_lapped_cursor_of_a_transient_channel_is_told_what_it_missed(void **state)
{
    (void)state;
    lap_cursor(open_short_session(TRANSIENT, ATTACH_SINGLE), "the channel is not stored");
}

static void a_lapped_monitor_asks_nobody(void **state)
{
    (void)state;
    lap_cursor(open_short_session(STORED, ATTACH_MONITOR), "before this monitor read it");
    assert_int_equal(readers_slots_used(&feed.writer.readers), STORE_SLOT + 1);
}

static void a_cursor_that_is_lapped_at_random_accounts_for_every_number(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        feed_open(TRANSIENT, seed);
        struct reading reading = reading_open(peers_attach(ATTACH_SINGLE), NULL, 1, position_of(1, 1));
        reading.loss_reason = "overwritten";
        for (int round = 0; round < 30; round++) {
            for (uint32_t i = random_below(&feed.random, 40); i > 0; i--) {
                feed_random_block();
            }
            for (uint32_t i = random_below(&feed.random, 30); i > 0; i--) {
                assert_int_not_equal(reading_step(&reading), CURSOR_FAILED);
            }
        }
        reading_catch_up(&reading);
        assert_true(reading.lost_count > 0);
        peers_detach();
    }
}

static void a_writer_that_waits_never_overwrites_what_a_cursor_has_yet_to_deliver(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++) {
        feed_open(WAITING, seed);
        struct attachment *attachment = peers_attach(seed % 2 == 0 ? ATTACH_SINGLE : ATTACH_SHARED);
        struct reading reading = reading_open(attachment, NULL, 1, position_of(1, 1));
        while (feed.count < 500) {
            if (writer_make_room(&feed.writer, 0)) {
                feed_random_block();
            } else if (reading_step(&reading) == CURSOR_WAIT) {
                assert_true(writer_make_room(&feed.writer, 0));
            }
        }
        reading_catch_up(&reading);
        peers_detach();
    }
}

static void cursors_that_share_an_attachment_hold_the_writer_at_the_slowest(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(WAITING, ATTACH_SHARED);
    struct reading fast = reading_open(attachment, NULL, 0, feed_next());
    struct reading slow = reading_open(attachment, NULL, 0, feed_next());
    while (writer_make_room(&feed.writer, 0)) {
        assert_true(feed.writer.head_pos < 2 * SMALL_RING);
        feed_messages(1, 5000);
        reading_catch_up(&fast);
    }

    reading_catch_up(&slow);
    assert_true(writer_make_room(&feed.writer, 0));
}

static void a_cursor_follows_its_channel_into_a_new_ring(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(STORED, ATTACH_SINGLE);
    struct reading reading = reading_open(attachment, NULL, 1, position_of(1, 1));
    reading_catch_up(&reading);
    feed_messages(4, 10);

    struct ring_past past = feed_past();
    feed_replace_ring(&past);
    feed_messages(4, 10);

    reading_catch_up(&reading);
    assert_int_equal(attachment->generation, 2);
}

static void a_cursor_fails_rather_than_follow_a_namesake_of_its_session(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SINGLE);
    struct reading reading = reading_open(attachment, NULL, 1, position_of(1, 1));
    reading_catch_up(&reading);

    feed_open(TRANSIENT, 2);
    feed_start("day");
    feed_messages(20, 10);

    assert_fails(&reading, "created anew, without session day");
}

static void a_cursor_reads_what_is_left_of_a_removed_channel_and_then_fails(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SINGLE);
    struct reading reading = reading_open(attachment, NULL, 1, position_of(1, 1));

    sm_refuse();
    folder_remove(feed.folder.text);

    reading_catch_up(&reading);
    assert_fails(&reading, "no such channel");
}

static void a_damaged_block_in_the_ring_is_not_delivered(void **state)
{
    (void)state;
    struct attachment *attachment = open_short_session(TRANSIENT, ATTACH_SINGLE);
    struct reading reading = reading_open(attachment, NULL, 0, feed_next());
    reading_catch_up(&reading);

    feed_messages(1, 10);
    ((struct block *)ring_at(&feed.writer.ring, feed.entries[feed.count - 1].pos))->kind = 0;

    assert_fails(&reading, "damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PEERS_TEST(a_cursor_starts_at_any_number_of_a_block_or_a_hole),
        PEERS_TEST(a_number_that_is_still_to_come_is_waited_for),
        PEERS_TEST(a_session_that_ends_short_of_the_number_just_ends),
        PEERS_TEST(number_zero_gives_what_comes_after_opening),
        PEERS_TEST(a_cursor_on_a_new_channel_waits_for_its_first_session),
        PEERS_TEST(a_named_session_is_followed_by_the_later_ones),
        PEERS_TEST(further_messages_leave_earlier_deliveries_valid),
        PEERS_TEST(a_lapped_cursor_of_a_transient_channel_is_told_what_it_missed),
        PEERS_TEST(a_lapped_monitor_asks_nobody),
        PEERS_TEST(a_cursor_that_is_lapped_at_random_accounts_for_every_number),
        PEERS_TEST(a_writer_that_waits_never_overwrites_what_a_cursor_has_yet_to_deliver),
        PEERS_TEST(cursors_that_share_an_attachment_hold_the_writer_at_the_slowest),
        PEERS_TEST(a_cursor_follows_its_channel_into_a_new_ring),
        PEERS_TEST(a_cursor_fails_rather_than_follow_a_namesake_of_its_session),
        PEERS_TEST(a_cursor_reads_what_is_left_of_a_removed_channel_and_then_fails),
        PEERS_TEST(a_damaged_block_in_the_ring_is_not_delivered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
