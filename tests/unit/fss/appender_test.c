#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/channel/segment.h"
#include "tests/unit/fss/store_fixture.h"

static off_t size_of_segment(struct position segment)
{
    struct stat status;
    return stat(segment_path(stored.store.folder.text, segment).text, &status) == 0 ? status.st_size : -1;
}

static void every_block_is_found_as_it_was_published(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        stored_open(seed % 2 == 0 ? SMALL_RING : LARGE_RING, seed);
        stored_add_random(300);
        stored_assert_complete();
    }
}

static void direct_writes_to_a_disk_carry_on_inside_a_page(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    for (size_t size = 1; size < 10000; size *= 3) {
        feed_messages(1, size);
        stored_pass(NO_POS);
    }
    stored_recover();
    feed_messages(1, 10);
    stored_catch_up();
    stored_assert_complete();
}

static void a_backlog_of_several_writes_is_stored_in_order(void **state)
{
    (void)state;
    stored_open(4 * LARGE_RING, 1);
    feed_start("day");
    while (feed.writer.head_pos < 3 * LARGE_RING) {
        feed_messages(1, MESSAGE_MAX_SIZE);
    }
    stored_catch_up();
    stored_assert_complete();
}

static void a_pass_syncs_only_once_it_reaches_the_position_asked_for(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(3, 10);

    stored_pass(feed.writer.head_pos + 1);
    assert_int_equal(stored.appender.bytes_written, feed.writer.head_pos);
    assert_false(stored.appender.is_synced);

    stored_pass(feed.writer.head_pos);
    assert_int_equal(stored.appender.bytes_written, 0);
    assert_true(stored.appender.is_synced);
}

static void the_end_of_a_session_ends_the_pass_and_leaves_no_padding(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(3, 10);
    feed_end();
    feed_start("next");

    stored_pass(NO_POS);

    assert_position(stored.store.state.tail.next, position_of(2, 0));
    assert_true(stored.appender.is_synced);
    assert_int_equal(size_of_segment(position_of(1, 0)),
                     sizeof(struct segment_preamble) + feed.entries[3].pos);
}

static void a_second_segment_describes_its_session_by_itself(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(7, 10);
    stored_roll_over();
    stored_assert_complete();
    assert_int_equal(stored_locate(position_of(1, 7), 0).location.end_seq, 8);

    assert_int_equal(unlink(segment_path(stored.store.folder.text, position_of(1, 0)).text), 0);
    stored_delete_catalog();
    stored_recover();

    assert_position(stored_find(2).segment, position_of(1, 8));
    struct location location = stored_locate(position_of(1, 1), 0).location;
    assert_string_equal(location.session.name, "day");
    assert_int_equal(location.end_seq, 8);
}

/* The limit holds for every file, the catalogue and the test's output among them. */
static void pass_with_files_limited_to(uint64_t size)
{
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, before.rlim_max});
    appender_pass(&stored.appender, &feed.writer.ring, NO_POS);
    setrlimit(RLIMIT_FSIZE, &before);
    stored_finish_pass();
}

static void a_segment_that_could_not_be_started_is_not_left_behind(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(1, 10000);

    pass_with_files_limited_to(DISK_PAGE_SIZE);

    assert_int_equal(stored.appender.outcome, PASS_FAILED);
    fixture_assert_contains(stored.appender.problem.text, ".seg: File too large");
    assert_int_equal(size_of_segment(position_of(1, 0)), -1);
    struct index_entry entry;
    assert_false(catalog_entry_before(stored.store.catalog, FEED_CHANNEL, position_of(1, 1), &entry));
    stored_catch_up();
    stored_assert_complete();
}

static void failed_writes_lose_nothing_when_retried_or_recovered(void **state)
{
    (void)state;
    stored_open(LARGE_RING, 1);
    int failures = 0;
    for (int round = 0; round < 60; round++) {
        for (int i = 0; i < 6; i++) {
            feed_random_block();
        }
        uint64_t pages = stored.store.state.end_offset / DISK_PAGE_SIZE + random_below(&feed.random, 4);
        pass_with_files_limited_to(pages * DISK_PAGE_SIZE);
        failures += stored.appender.outcome == PASS_FAILED;
        if (round % 6 == 0) {
            stored_recover();
        }
        stored_catch_up();
    }
    assert_true(failures > 10);
    stored_assert_complete();
    stored_delete_catalog();
    stored_recover();
    stored_assert_complete();
}

static void what_left_the_ring_unstored_becomes_a_hole(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(4, 10);
    stored_catch_up();
    feed_messages(6, 10);
    feed_end();
    feed_start("next");
    feed_lap();
    struct position oldest = ring_oldest(&feed.writer.ring, RING_ZONES);

    uint64_t lost_count = 0;
    for (int pass = 0; pass < 5; pass++) {
        stored_pass(NO_POS);
        lost_count += stored.appender.lost_count;
    }

    assert_int_equal(lost_count, 6 + oldest.seq - 1);
    assert_int_equal(stored_locate(position_of(1, 5), 0).location.session.end_seq, 11);
    assert_string_equal(stored_locate(position_of(2, 1), 0).location.session.name, "next");
    stored_find(1);
    for (size_t i = feed_find(oldest); i < feed.count; i++) {
        stored_find(i);
    }
}

/* Checks that the segment holds nothing but notices of what the store has lost, from its start to `end`. */
static void assert_only_loss(struct position segment, struct position end)
{
    static struct segment_scan scan;
    int fd = stored_open_segment(segment);
    segment_scan_init(&scan, fd, segment.session, 0, UINT64_MAX);
    assert_int_equal(segment_scan_next(&scan)->kind, BLOCK_START);
    struct position next = segment;
    for (const struct block *block; (block = segment_scan_next(&scan)) != NULL; next = block_end(block)) {
        assert_position(block_start(block), next);
        assert_string_equal(block_payload(block), block->kind == BLOCK_END ? "" : LOSS_REASON);
    }
    assert_position(next, end);
    close(fd);
}

static void open_store_of_four_messages(void)
{
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(4, 10);
    stored_catch_up();
}

static void assert_stored_from(struct position at)
{
    for (size_t i = feed_find(at); i < feed.count; i++) {
        stored_find(i);
    }
}

static void a_loss_has_a_segment_to_itself_also_across_a_restart(void **state)
{
    (void)state;
    open_store_of_four_messages();
    feed_lap();
    feed_lap();
    struct position oldest = ring_oldest(&feed.writer.ring, RING_ZONES);

    stored_pass(NO_POS);
    assert_int_equal(stored.appender.lost_count, oldest.seq - 5);
    stored_recover();
    stored_catch_up();

    assert_int_equal(stored_segments().count, 3);
    assert_only_loss(position_of(1, 5), oldest);
    assert_position(stored_find(feed_find(oldest)).segment, oldest);
    assert_stored_from(oldest);
}

static void a_loss_across_sessions_ends_one_and_starts_the_next(void **state)
{
    (void)state;
    open_store_of_four_messages();
    feed_messages(6, 10);
    feed_end();
    feed_start("next");
    feed_lap();
    feed_lap();
    struct position oldest = ring_oldest(&feed.writer.ring, RING_ZONES);

    stored_catch_up();
    stored_delete_catalog();
    stored_recover();

    assert_only_loss(position_of(1, 5), position_of(2, 0));
    assert_only_loss(position_of(2, 1), oldest);
    struct session next = feed_session(2);
    struct session found = stored_locate(position_of(2, 0), 0).location.session;
    assert_memory_equal(&found, &next, sizeof next);
    assert_stored_from(oldest);
}

static void a_loss_while_nothing_can_be_written_is_reported_and_counted_once(void **state)
{
    (void)state;
    open_store_of_four_messages();
    feed_messages(4, 10);
    pass_with_files_limited_to(0);
    assert_false(stored.appender.is_lapped);
    for (int lap = 0; lap < 3; lap++) {
        feed_lap();
        pass_with_files_limited_to(0);
        assert_int_equal(stored.appender.outcome, PASS_FAILED);
        assert_true(stored.appender.is_lapped);
        assert_int_equal(stored.appender.lost_count, 0);
    }
    struct position oldest = ring_oldest(&feed.writer.ring, RING_ZONES);

    stored_pass(NO_POS);

    assert_int_equal(stored.appender.lost_count, oldest.seq - 5);
    stored_catch_up();
    assert_only_loss(position_of(1, 5), oldest);
    assert_stored_from(oldest);
}

static void a_store_that_is_lapped_between_passes_catches_up(void **state)
{
    (void)state;
    open_store_of_four_messages();
    feed_lap();
    feed_lap();
    uint64_t lost_count = 0;
    for (int pass = 0; pass < 3; pass++) {
        feed_messages(1, SMALL_RING / 16);
        stored_pass(NO_POS);
        lost_count += stored.appender.lost_count;
    }

    assert_position(stored.store.state.tail.next, feed_next());
    assert_only_loss(position_of(1, 5), position_of(1, 5 + lost_count));
    assert_stored_from(position_of(1, 5 + lost_count));
}

static void segments_keep_to_their_limit(void **state)
{
    (void)state;
    stored_open(LARGE_RING, 1);
    stored.appender.segment_limit = 20000;
    feed_start("day");
    while (feed.count < 200) {
        feed_messages(1, 1000);
    }
    stored_catch_up();

    struct segment_list list = stored_segments();
    assert_true(list.count > 9);
    for (size_t i = 0; i + 1 < list.count; i++) {
        assert_in_range(size_of_segment(list.starts[i]), 20000, 21100);
    }
    stored_assert_complete();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(every_block_is_found_as_it_was_published),
        STORE_TEST_ON_DISK(direct_writes_to_a_disk_carry_on_inside_a_page),
        STORE_TEST(a_backlog_of_several_writes_is_stored_in_order),
        STORE_TEST(a_pass_syncs_only_once_it_reaches_the_position_asked_for),
        STORE_TEST(the_end_of_a_session_ends_the_pass_and_leaves_no_padding),
        STORE_TEST(a_second_segment_describes_its_session_by_itself),
        STORE_TEST(a_segment_that_could_not_be_started_is_not_left_behind),
        STORE_TEST(failed_writes_lose_nothing_when_retried_or_recovered),
        STORE_TEST(what_left_the_ring_unstored_becomes_a_hole),
        STORE_TEST(a_loss_has_a_segment_to_itself_also_across_a_restart),
        STORE_TEST(a_loss_across_sessions_ends_one_and_starts_the_next),
        STORE_TEST(a_loss_while_nothing_can_be_written_is_reported_and_counted_once),
        STORE_TEST(a_store_that_is_lapped_between_passes_catches_up),
        STORE_TEST(segments_keep_to_their_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
