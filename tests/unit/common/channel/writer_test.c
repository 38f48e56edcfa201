#include <stdio.h>

#include "tests/unit/common/channel/ring_model.h"

/* The last thing that a killed writer did. */
enum kill_point { BLOCK_WRITTEN, ONE_LANDMARK_WRITTEN, LANDMARKS_WRITTEN, HEAD_STORED, KILL_POINTS };

/* Publishes, takes back every store that comes after `point`, and hands over to a new writer. */
static void kill_while(void (*publish)(void), enum kill_point point)
{
    struct ring_header *header = feed.writer.ring.header;
    static struct ring_header before;
    memcpy(&before, header, sizeof before);
    publish();

    header->recent_pos = before.recent_pos;
    if (point < HEAD_STORED) {
        header->head_pos = before.head_pos;
        header->sync_wanted_pos = before.sync_wanted_pos;
        feed_forget_last();
    }
    size_t first_written = (before.head_pos / ring_zone_size(&feed.writer.ring) + 1) % RING_LANDMARKS;
    for (size_t i = 0; i < RING_LANDMARKS && point < LANDMARKS_WRITTEN; i++) {
        if (point == BLOCK_WRITTEN || i != first_written) {
            header->landmarks[i] = before.landmarks[i];
        }
    }
    ring_model_check();
    feed_restart_writer();
    assert_position(feed.writer.tail.next, feed_next());
    ring_model_check();
}

static void publish_largest_message(void)
{
    feed_messages(1, MESSAGE_MAX_SIZE);
}

static void start_doomed_session(void)
{
    feed_start("doomed");
}

static void small_blocks_follow_a_large_one_that_was_cut_short(void **state)
{
    (void)state;
    for (enum kill_point point = 0; point < KILL_POINTS; point++) {
        feed_open(TRANSIENT, point);
        feed_start("day");
        feed_lap();

        kill_while(publish_largest_message, point);

        for (int i = 0; i < 30; i++) {
            feed_messages(1, 3000);
            ring_model_check();
        }
    }
}

static void a_start_that_was_not_published_never_happened(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    kill_while(start_doomed_session, LANDMARKS_WRITTEN);
    assert_int_equal(feed.writer.session.ordinal, 0);
    feed_start("first");
    feed_end();

    kill_while(start_doomed_session, BLOCK_WRITTEN);

    assert_string_equal(feed.writer.session.name, "first");
    feed_start("second");
    assert_int_equal(feed.writer.session.ordinal, 2);
    ring_model_check();
}

static void a_half_written_session_entry_is_not_read(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    for (int i = 0; i < RING_SESSIONS; i++) {
        feed_start("day");
        feed_end();
    }
    struct session session;
    assert_true(ring_session(&feed.writer.ring, &feed.writer.tail, 1, &session));

    feed.writer.ring.header->sessions[1].ordinal = 0;
    memset(&feed.writer.ring.header->sessions[1].session, 0xee, sizeof session / 2);
    feed_restart_writer();

    assert_false(ring_session(&feed.writer.ring, &feed.writer.tail, 1, &session));
    feed_start("next");
    assert_false(ring_session(&feed.writer.ring, &feed.writer.tail, 1, &session));
    ring_model_check();
}

static void an_end_that_was_not_published_leaves_the_session_open(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(4, 10);

    kill_while(feed_end, LANDMARKS_WRITTEN);

    assert_int_equal(feed.writer.session.end_seq, 0);
    feed_messages(2, 10);
    ring_model_check();
    kill_while(feed_end, HEAD_STORED);
    assert_int_equal(feed.writer.session.end_seq, 7);
}

/* Were recent_pos left behind each time, it would be overwritten, and ring_tail() would never return. */
static void writers_that_all_die_after_storing_the_head_keep_the_tail_in_reach(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    for (int i = 0; i < 10; i++) {
        kill_while(publish_largest_message, HEAD_STORED);
        assert_int_equal(feed.writer.ring.header->recent_pos, feed.entries[feed.count - 1].pos);
    }
}

static void kills_at_random_points_lose_and_double_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        feed_open(TRANSIENT, seed);
        for (int step = 0; step < 400; step++) {
            if (random_below(&feed.random, 2) == 0) {
                kill_while(feed_random_block, random_below(&feed.random, KILL_POINTS));
            } else {
                feed_random_block();
            }
        }
    }
}

static void a_second_writer_is_refused_until_the_first_has_gone(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    static struct writer second;
    struct ring ring;
    struct error error;
    assert_true(ring_open(&ring, feed.folder.text, false, &error));

    assert_false(writer_open(&second, feed.folder.text, &error));
    fixture_assert_contains(error.text, "another writer");
    assert_true(ring_has_writer(&ring));

    writer_close(&feed.writer);
    assert_false(ring_has_writer(&ring));
    assert_true(writer_open(&second, feed.folder.text, &error));
    writer_close(&second);
    ring_close(&ring);
}

static void a_block_published_after_retirement_is_reported_as_cut_off(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(1, 10);
    assert_false(feed.writer.is_cut_off);

    readers_retire(&feed.writer.readers, feed.folder.text);
    assert_position(ring_tail(&feed.writer.ring).next, position_of(1, 2));
    feed_messages(1, 10);

    assert_true(feed.writer.is_cut_off);
    struct error error;
    writer_close(&feed.writer);
    assert_false(writer_open(&feed.writer, feed.folder.text, &error));
    fixture_assert_contains(error.text, "being replaced");
}

static void a_writer_notices_that_either_file_was_deleted(void **state)
{
    (void)state;
    static const char *const names[] = {"ring", "readers"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        feed_open(TRANSIENT, 1);
        assert_true(writer_check(&feed.writer));
        assert_int_equal(remove(path_format("%s/%s", feed.folder.text, names[i]).text), 0);
        assert_false(writer_check(&feed.writer));
    }
}

static void lose_ring_of(enum source_kind source)
{
    struct ring_settings settings = STORED;
    settings.source = source;
    feed_open(settings, 1);
    feed_start("day");
    feed_messages(4, 10);
    struct ring_past past = feed_past();
    past.may_have_lost = true;
    past.acknowledged_seq = 8;
    feed_replace_ring(&past);
}

static void numbers_that_an_application_may_have_used_are_not_used_again(void **state)
{
    (void)state;
    lose_ring_of(SOURCE_APP);

    const struct block *hole = (const struct block *)ring_at(&feed.writer.ring, 0);
    assert_int_equal(hole->kind, BLOCK_HOLE);
    assert_position(block_start(hole), position_of(1, 5));
    assert_int_equal(feed.writer.session.end_seq, 8);

    writer_start_session(&feed.writer, &(struct session){.source = SOURCE_APP, .name = "next"}, 0);
    feed_restart_writer();
    assert_position(feed.writer.tail.next, position_of(2, 1));
}

static void a_source_that_can_repeat_itself_carries_on_after_a_lost_ring(void **state)
{
    (void)state;
    lose_ring_of(SOURCE_FILE);
    assert_position(feed.writer.tail.next, position_of(1, 5));
    assert_int_equal(feed.writer.tail.mark, feed_block(1)->mark);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(small_blocks_follow_a_large_one_that_was_cut_short),
        FEED_TEST(a_start_that_was_not_published_never_happened),
        FEED_TEST(a_half_written_session_entry_is_not_read),
        FEED_TEST(an_end_that_was_not_published_leaves_the_session_open),
        FEED_TEST(writers_that_all_die_after_storing_the_head_keep_the_tail_in_reach),
        FEED_TEST(kills_at_random_points_lose_and_double_nothing),
        FEED_TEST(a_second_writer_is_refused_until_the_first_has_gone),
        FEED_TEST(a_block_published_after_retirement_is_reported_as_cut_off),
        FEED_TEST(a_writer_notices_that_either_file_was_deleted),
        FEED_TEST(numbers_that_an_application_may_have_used_are_not_used_again),
        FEED_TEST(a_source_that_can_repeat_itself_carries_on_after_a_lost_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
